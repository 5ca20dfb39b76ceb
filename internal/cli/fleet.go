package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/explain"
	"drover.dev/drover/internal/runtime/kube"
)

// redrawAfter gathers a burst of changes into one view.
const redrawAfter = 300 * time.Millisecond

var allKinds = []string{v1.KindWorkloadCluster, v1.KindMachineDeployment, v1.KindMachineSet, v1.KindMachine, v1.KindCloudAccount, v1.KindMachineHealthCheck}

// newObject takes one of allKinds, Secret or ConfigMap, and newList one of allKinds. The scheme always has those.
func (c *cluster) newObject(kind string) client.Object {
	object, _ := c.Scheme().New(v1.GroupVersion.WithKind(kind))
	if object == nil {
		object, _ = c.Scheme().New(corev1.SchemeGroupVersion.WithKind(kind))
	}
	return object.(client.Object)
}

func (c *cluster) newList(kind string) client.ObjectList {
	list, _ := c.Scheme().New(v1.GroupVersion.WithKind(kind + "List"))
	return list.(client.ObjectList)
}

// list reads several kinds at once, and returns the version of each listing too.
func (c *cluster) list(ctx context.Context, kinds []string, options ...client.ListOption) ([]metav1.Object, []string, error) {
	objects, versions := make([][]metav1.Object, len(kinds)), make([]string, len(kinds))
	group, ctx := errgroup.WithContext(ctx)
	for i, kind := range kinds {
		group.Go(func() error {
			list := c.newList(kind)
			if err := c.List(ctx, list, options...); err != nil {
				return fmt.Errorf("listing %ss: %w", kind, err)
			}
			versions[i] = list.GetResourceVersion()
			return meta.EachListItem(list, func(item runtime.Object) error {
				object, err := meta.Accessor(item)
				objects[i] = append(objects[i], object)
				return err
			})
		})
	}
	err := group.Wait()
	return slices.Concat(objects...), versions, err
}

// fleet reads some kinds in the command's namespace.
func (c *cluster) fleet(ctx context.Context, kinds ...string) (*explain.Fleet, error) {
	objects, _, err := c.list(ctx, kinds, client.InNamespace(c.namespace))
	return explain.NewFleet(objects), err
}

// follow shows the fleet now and after each change, until show is done or fails, or ctx ends.
func (c *cluster) follow(ctx context.Context, kinds []string, show func(*explain.Fleet) (done bool, err error)) error {
	config := rest.CopyConfig(c.config)
	config.Timeout = 0
	watcher, err := newClient(config)
	for err == nil {
		if done, err := c.followOnce(ctx, watcher, kinds, show); done || err != nil {
			return err
		}
		// The server ends every watch sooner or later.
		kube.Wait(ctx, clock.RealClock{}, time.Second, nil)
		err = ctx.Err()
	}
	return err
}

// followOne is follow for one object.
func followOne[T metav1.Object](ctx context.Context, c *cluster, object T, show func(T) (done bool, err error)) error {
	ref := explain.RefOf(object)
	return c.follow(ctx, []string{ref.Kind}, func(fleet *explain.Fleet) (bool, error) {
		if latest, exists := fleet.Get(ref).(T); exists {
			return show(latest)
		}
		return false, fmt.Errorf("%s has been deleted", ref)
	})
}

// withTimeout applies a --timeout, for which 0 is no limit.
func withTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout <= 0 {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, timeout)
}

func (c *cluster) followOnce(ctx context.Context, watcher client.WithWatch, kinds []string, show func(*explain.Fleet) (bool, error)) (bool, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	objects, versions, err := c.list(ctx, kinds, client.InNamespace(c.namespace))
	if err != nil {
		return false, err
	}
	if done, err := show(explain.NewFleet(objects)); done || err != nil {
		return done, err
	}
	events := make(chan watch.Event)
	for i, kind := range kinds {
		stream, err := watcher.Watch(ctx, c.newList(kind), &client.ListOptions{Namespace: c.namespace, Raw: &metav1.ListOptions{ResourceVersion: versions[i]}})
		if err != nil {
			return false, fmt.Errorf("watching %ss: %w", kind, err)
		}
		go forward(ctx, stream, events)
	}
	current := map[explain.Ref]metav1.Object{}
	for _, object := range objects {
		current[explain.RefOf(object)] = object
	}
	var redraw <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return false, ctx.Err()
		case <-redraw:
			redraw = nil
			if done, err := show(explain.NewFleet(slices.Collect(maps.Values(current)))); done || err != nil {
				return done, err
			}
		case event := <-events:
			object, isObject := event.Object.(metav1.Object)
			if !isObject {
				return false, nil
			}
			if current[explain.RefOf(object)] = object; event.Type == watch.Deleted {
				delete(current, explain.RefOf(object))
			}
			if redraw == nil {
				redraw = time.After(redrawAfter)
			}
		}
	}
}

// forward passes a watch's events on, and an empty one when it ends.
func forward(ctx context.Context, stream watch.Interface, events chan<- watch.Event) {
	defer stream.Stop()
	for open := true; open; {
		var event watch.Event
		event, open = <-stream.ResultChan()
		select {
		case events <- event:
		case <-ctx.Done():
			return
		}
	}
}
