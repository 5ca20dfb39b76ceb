package workload

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
)

const (
	listTimeout = time.Minute
	// A watch is asked to end after watchLife. One that outlives that has gone deaf, and is cut.
	watchLife  = 45 * time.Second
	watchGrace = 10 * time.Second
)

type listWatcher[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// follow fills a cache with the objects that the field selector picks, and keeps it current until ctx
// ends. If that stops working it calls fail, which must end ctx.
func follow[List runtime.Object](ctx context.Context, api listWatcher[List], selector string, fail context.CancelCauseFunc, informed cache.InformerOptions) (cache.Indexer, error) {
	var listed usage
	informed.Handler = limited(informed.Handler, fail)
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			ctx, cancel := context.WithTimeout(ctx, listTimeout)
			defer cancel()
			// "0" would accept any age, and an object missing from a stale list would read as deleted.
			options.ResourceVersion, options.FieldSelector, options.Limit = "", selector, pageSize
			if options.Continue == "" {
				listed = usage{}
			}
			list, err := api.List(ctx, options)
			if err == nil {
				err = listed.addPage(list, informed.Transform)
			}
			if err != nil {
				fail(err)
			}
			return list, err
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			ctx, cancel := context.WithTimeout(ctx, watchLife+watchGrace)
			options.TimeoutSeconds, options.FieldSelector = new(int64(watchLife/time.Second)), selector
			watcher, err := api.Watch(ctx, options)
			if err != nil {
				cancel()
				if !apierrors.IsResourceExpired(err) && !apierrors.IsGone(err) && !apierrors.IsTooManyRequests(err) {
					fail(err)
				}
				return nil, err
			}
			return boundedWatch{Interface: watcher, cancel: cancel}, nil
		},
	}
	quiet := logr.Discard()
	informed.Logger, informed.ListerWatcher = &quiet, cache.ToListWatcherWithWatchListSemantics(source, plainLists{})
	store, informer := cache.NewInformerWithOptions(informed)
	go informer.RunWithContext(logr.NewContext(ctx, quiet))
	select {
	case <-informer.HasSyncedChecker().Done():
		indexer, _ := store.(cache.Indexer)
		return indexer, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// indexed returns the objects that an index has under any of the keys, by name. The store may be nil.
func indexed[O interface {
	comparable
	metav1.Object
}](store cache.Indexer, index string, keys ...string) (found []O) {
	if store == nil {
		return nil
	}
	for _, key := range keys {
		items, _ := store.ByIndex(index, key)
		for _, item := range items {
			found = append(found, item.(O))
		}
	}
	slices.SortFunc(found, func(a, b O) int { return cmp.Compare(a.GetName(), b.GetName()) })
	return slices.Compact(found)
}

// plainLists turns streamed lists off: they are watches, and would outlast neither watchLife nor an old etcd.
type plainLists struct{}

func (plainLists) IsWatchListSemanticsUnSupported() bool { return true }

type boundedWatch struct {
	watch.Interface
	cancel context.CancelFunc
}

func (w boundedWatch) Stop() {
	w.Interface.Stop()
	w.cancel()
}
