package workload

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
)

// A tenant's kubeconfig may lead to anything. These bound what one cache holds of it, at four times the largest
// cluster that Kubernetes supports. ParseKubeconfig limits each reply.
const (
	maxObjects, maxBytes = 20_000, 64 << 20
	pageSize, maxPages   = 500, 200
)

// usage is what a listing or a cache holds, once trimmed.
type usage struct{ pages, objects, bytes int }

// add counts an object, or with -1 takes it off.
func (u *usage) add(item any, n int) {
	if tombstone, ok := item.(cache.DeletedFinalStateUnknown); ok {
		item = tombstone.Obj
	}
	if sized, ok := item.(interface{ Size() int }); ok {
		u.objects, u.bytes = u.objects+n, u.bytes+n*sized.Size()
	}
}

func (u *usage) check() error {
	if u.pages > maxPages || u.objects > maxObjects || u.bytes > maxBytes {
		return fmt.Errorf("what it lists is over the limit of %d objects, %d MiB or %d pages", maxObjects, maxBytes>>20, maxPages)
	}
	return nil
}

// addPage trims a page at once, as the informer would only after the last.
func (u *usage) addPage(page runtime.Object, trim cache.TransformFunc) error {
	items, err := meta.ExtractList(page)
	for i := 0; i < len(items) && err == nil; i++ {
		var trimmed any
		trimmed, err = trim(items[i])
		items[i], _ = trimmed.(runtime.Object)
		u.add(trimmed, 1)
	}
	if u.pages++; err != nil {
		return err
	}
	return cmp.Or(u.check(), meta.SetList(page, items))
}

// limited returns a handler that also calls fail when a watch has made the cache too large.
func limited(next cache.ResourceEventHandler, fail func(error)) cache.ResourceEventHandler {
	var held usage
	count := func(before, after any) {
		held.add(before, -1)
		held.add(after, 1)
		if err := held.check(); err != nil {
			fail(err)
		}
	}
	return cache.ResourceEventHandlerDetailedFuncs{
		AddFunc:    func(item any, listed bool) { count(nil, item); next.OnAdd(item, listed) },
		UpdateFunc: func(before, after any) { count(before, after); next.OnUpdate(before, after) },
		DeleteFunc: func(item any) { count(item, nil); next.OnDelete(item) },
	}
}
