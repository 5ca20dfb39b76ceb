package workload

import (
	"context"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"

	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/kube"
)

// lanesPerCluster is the most reconcile workers that one cluster can hold, should it hang.
const lanesPerCluster = 4

// ErrLater means that the cluster cannot take a call right now. It is no failure: try again shortly.
var ErrLater = errors.New("the cluster cannot take a call right now")

type lanes struct {
	inUse   int
	waiting []model.Key
}

// Use runs calls against the cluster under a deadline, or returns ErrLater at once. If machine is set,
// it is woken when a lane frees up.
func (c *Cluster) Use(ctx context.Context, machine model.Key, calls func(context.Context, kubernetes.Interface) error) error {
	conn, current := c.enter(machine)
	if current == nil {
		return ErrLater
	}
	defer c.leave()
	callCtx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err := calls(callCtx, current.client)
	var status apierrors.APIStatus
	if err != nil && ctx.Err() == nil && (!errors.As(err, &status) || apierrors.IsUnauthorized(err)) {
		// Let no other worker run into the same silence before a probe has looked.
		c.mu.Lock()
		current.doubted = true
		c.mu.Unlock()
		kube.Signal(conn.suspicion)
	}
	return err
}

func (c *Cluster) enter(machine model.Key) (*connection, *link) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.state().Reachable() || c.connection.link.doubted {
		return nil, nil
	}
	if c.lanes.inUse >= lanesPerCluster {
		if machine.Name != "" && !slices.Contains(c.lanes.waiting, machine) {
			c.lanes.waiting = append(c.lanes.waiting, machine)
		}
		return nil, nil
	}
	c.lanes.inUse++
	return c.connection, c.connection.link
}

func (c *Cluster) leave() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lanes.inUse--
	// One for each free lane, as some of those woken will no longer need theirs.
	free := min(lanesPerCluster-c.lanes.inUse, len(c.lanes.waiting))
	for _, machine := range c.lanes.waiting[:free] {
		c.clusters.hooks.Machine(machine)
	}
	c.lanes.waiting = c.lanes.waiting[free:]
}
