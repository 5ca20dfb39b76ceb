// Package etcd talks to the members of a made cluster, directly or through its API server. Every call blocks, and
// so belongs in the background.
package etcd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model/destroy"
	"drover.dev/drover/internal/model/pki"
	"drover.dev/drover/internal/model/quorum"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/workload"
)

// Access is all that it takes to reach one cluster's etcd.
type Access struct {
	// CA is etcd's own.
	CA pki.Pair
	// API forwards to a member that cannot be reached directly. It may be nil.
	API *rest.Config
	// Seeds are where members may be. Only their Name and Address count.
	Seeds []v1.Member
}

// AccessTo returns the way to a control plane's etcd. kubeconfig is Drover's Secret for the cluster, or nil.
func AccessTo(plane *quorum.Plane, roots pki.Roots, kubeconfig *corev1.Secret) Access {
	access := Access{CA: roots.Etcd, Seeds: plane.Seeds()}
	if kubeconfig != nil {
		access.API, _ = workload.ParseKubeconfig(kubeconfig.Data) // The direct way needs none.
	}
	return access
}

// Client is what Drover asks of etcd.
type Client interface {
	// Survey reads the member list, and asks each member how it is.
	Survey(ctx context.Context, access Access) quorum.Survey
	// MoveLeader has the leader hand over to another member.
	MoveLeader(ctx context.Context, access Access, leader, to v1.Member) error
	// Remove asks one member to remove the member of a permit, unless that is gone already.
	Remove(ctx context.Context, access Access, through v1.Member, permit destroy.Permit) error
	// Snapshot streams a member's database, which ends with its SHA-256. That needs no quorum.
	Snapshot(ctx context.Context, access Access, of v1.Member) (io.ReadCloser, error)
}

// NewClient returns the Client for real members.
func NewClient(clock clock.PassiveClock) Client { return &client{clock: clock} }

type client struct {
	clock clock.PassiveClock
	// forwarded has the API servers through which the last connection went, so that no time is lost on the direct way.
	forwarded sync.Map
}

func formatID(id uint64) string { return strconv.FormatUint(id, 16) }

func parseID(id string) (uint64, error) { return strconv.ParseUint(id, 16, 64) }

func (c *client) MoveLeader(ctx context.Context, access Access, leader, to v1.Member) error {
	id, err := parseID(to.ID)
	if err != nil {
		return err
	}
	conn, err := c.connect(ctx, access, leader)
	if err == nil {
		defer conn.Close()
		_, err = conn.MoveLeader(ctx, id)
	}
	return kube.Wrap(err, "moving etcd's leader from %s to %s", leader.Name, to.Name)
}

func (c *client) Remove(ctx context.Context, access Access, through v1.Member, permit destroy.Permit) error {
	conn, err := c.connect(ctx, access, through)
	if err != nil {
		return err
	}
	defer conn.Close()
	member, permitted := permit.Member(c.clock.Now())
	if !permitted {
		return errors.New("the member list is too old to remove a member on")
	}
	id, err := parseID(member)
	if err == nil {
		_, err = conn.MemberRemove(ctx, id) //nolint:forbidigo // It has the permit.
	}
	if err != nil && !errors.Is(err, rpctypes.ErrMemberNotFound) {
		return fmt.Errorf("removing member %s from etcd: %w", member, err)
	}
	return nil
}

func (c *client) Snapshot(ctx context.Context, access Access, of v1.Member) (io.ReadCloser, error) {
	conn, err := c.connect(ctx, access, of)
	if err != nil {
		return nil, err
	}
	reply, err := conn.SnapshotWithVersion(ctx)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("asking %s for a snapshot: %w", of.Name, err), conn.Close())
	}
	return snapshot{reply.Snapshot, conn}, nil
}

type snapshot struct {
	io.ReadCloser
	conn *connection
}

func (s snapshot) Close() error { return errors.Join(s.ReadCloser.Close(), s.conn.Close()) }
