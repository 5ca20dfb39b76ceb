package kube

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/history"
)

const (
	// gatherFor is how long entries wait for others. A long history is written less often, by a millisecond for each entry.
	gatherFor    = 2 * time.Second
	slowestWrite = 5 * time.Minute
	writeTimeout = 10 * time.Second
)

// Journal gathers entries, and adds them to each cluster's history in one write. Nothing is decided on a history, so no
// action waits for it, and a process that is killed loses its last few seconds.
type Journal struct {
	env Env

	mu    sync.Mutex
	books map[model.Key]*book
}

// book is what waits for one cluster's history.
type book struct {
	// writing is held for the length of a write.
	writing          sync.Mutex
	entries          []history.Entry
	due              bool
	stored, failures int
}

// NewJournal returns a journal that writes through the environment as it is now.
func NewJournal(env *Env) *Journal { return &Journal{env: *env, books: map[model.Key]*book{}} }

// Record adds to the history of a Machine's cluster. Without a journal it does nothing.
func (e *Env) Record(machine *v1.Machine, action history.Action, cause model.Cause) {
	e.Journal.Add(model.Sibling(machine, machine.Spec.ClusterName), history.OfMachine(machine, action, cause, e.Clock.Now()))
}

// RecordEdit adds an edit of some fields of the spec. It reads the object again, as the cache has no field managers.
func (e *Env) RecordEdit(ctx context.Context, cluster, kind string, object client.Object, fields []string, message string) {
	if e.Journal == nil {
		return
	}
	latest := object.DeepCopyObject().(client.Object)
	_ = e.Live.Get(ctx, model.KeyOf(object), latest) // The entry then names no manager.
	if entry, foreign := history.OfEdit(kind, latest, fields, message, e.Clock.Now()); foreign {
		e.Journal.Add(model.Sibling(object, cluster), entry)
	}
}

// Add adds to a cluster's history. The journal may be nil.
func (j *Journal) Add(cluster model.Key, entry history.Entry) {
	if j == nil {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.books[cluster] == nil {
		j.books[cluster] = &book{}
	}
	b := j.books[cluster]
	b.entries = append(b.entries[max(len(b.entries)-history.MaxEntries, 0):], entry)
	j.schedule(cluster, b)
}

func (j *Journal) schedule(cluster model.Key, b *book) {
	if b.due || len(b.entries) == 0 {
		return
	}
	b.due = true
	delay := model.Backoff(gatherFor, slowestWrite, 2, b.failures) + time.Duration(b.stored)*time.Millisecond
	j.env.Clock.AfterFunc(delay, func() { go j.flush(cluster, b) })
}

func (j *Journal) flush(cluster model.Key, b *book) {
	b.writing.Lock()
	defer b.writing.Unlock()
	j.mu.Lock()
	entries := b.entries
	b.entries = nil
	j.mu.Unlock()
	stored, err := j.write(cluster, entries)
	j.mu.Lock()
	defer j.mu.Unlock()
	if b.due = false; err == nil {
		b.stored, b.failures = stored, 0
	} else if j.books[cluster] == b {
		if apierrors.IsForbidden(err) {
			err = errors.New("the API server refuses it; if Drover may not write ConfigMaps, apply drover install again")
		}
		if b.failures++; b.failures == 1 {
			j.env.Log.Info("Cannot write the history", "cluster", cluster.String(), "cause", err.Error())
		}
		b.entries = append(entries, b.entries...)
	}
	if j.schedule(cluster, b); !b.due && stored == 0 && j.books[cluster] == b {
		delete(j.books, cluster)
	}
}

// write returns how many entries the history then has. One whose cluster is gone has none.
func (j *Journal) write(key model.Key, entries []history.Entry) (int, error) {
	if len(entries) == 0 {
		return 0, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), writeTimeout)
	defer cancel()
	cluster, err := Find[v1.WorkloadCluster](ctx, j.env.Live, key)
	if err != nil || cluster == nil {
		return 0, err
	}
	var stored corev1.ConfigMap
	err = j.env.Live.Get(ctx, model.Sibling(cluster, history.Name(key.Name)), &stored)
	missing := apierrors.IsNotFound(err)
	switch {
	case err != nil && !missing:
		return 0, err
	case !missing && stored.Labels[history.Label] == "":
		return 0, fmt.Errorf("ConfigMap %s is not Drover's; rename it", stored.Name)
	}
	// A damaged history is begun anew.
	earlier, _ := history.Decode(stored.BinaryData[history.Key])
	entries = history.Merge(earlier, entries)
	data, err := history.Encode(entries)
	if err != nil {
		return 0, err
	}
	stored.Namespace, stored.Name, stored.BinaryData = key.Namespace, history.Name(key.Name), map[string][]byte{history.Key: data}
	stored.OwnerReferences = []metav1.OwnerReference{{APIVersion: v1.GroupVersion.String(), Kind: v1.KindWorkloadCluster, Name: cluster.Name, UID: cluster.UID}}
	if metav1.SetMetaDataLabel(&stored.ObjectMeta, history.Label, key.Name); missing {
		err = j.env.Client.Create(ctx, &stored)
	} else {
		err = j.env.Client.Update(ctx, &stored)
	}
	if NamespaceClosed(err) {
		return 0, nil
	}
	return len(entries), err
}

// Start writes what is left once ctx ends.
func (j *Journal) Start(ctx context.Context) error {
	<-ctx.Done()
	j.mu.Lock()
	books := j.books
	j.books = map[model.Key]*book{}
	j.mu.Unlock()
	var writes sync.WaitGroup
	for cluster, b := range books {
		writes.Go(func() { j.flush(cluster, b) })
	}
	writes.Wait()
	return nil
}
