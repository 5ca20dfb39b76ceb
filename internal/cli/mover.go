package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/bundle"
	"drover.dev/drover/internal/runtime/kube"
)

// Each side of a move has a record of it, in the namespace that moves. The source's keeps a second move out. The
// target's has the phase, and its UID is the move's id.
const (
	moveRecord = "drover-move"

	recordRole, roleSource, roleTarget = "role", "source", "target"
	// recordPeer is the UID of the other side's kube-system, and recordServer its address, for people.
	recordPeer, recordServer = "peer", "server"
	// recordPaused names the clusters that were paused before the move, and stay so.
	recordPaused = "paused"
	// A move is copying until one conditional write makes it committed, or withdrawn.
	recordPhase, phaseCopying, phaseCommitted, phaseWithdrawn = "phase", "Copying", "Committed", "Withdrawn"
)

const (
	lookEvery = 500 * time.Millisecond
	// restPatience is how long a source gets to come to rest. Its Drover may be stopped, and then it never says so.
	restPatience = 30 * time.Second
	// arrivalPatience is how long the target's Drover gets to reach the clouds and the clusters.
	arrivalPatience = 2 * time.Minute
	mostCopyRounds  = 5
)

var (
	errCommitted = errors.New("the move is past the point at which it can be cancelled; finish it, and then move back")
	errStale     = errors.New("the objects kept changing while they were paused; suspend whatever edits them, such as a GitOps tool")
)

// side is a management cluster in a move.
type side struct {
	*cluster
	// idle is true where no Drover can be running.
	idle bool
	uid  string
}

// mover moves a namespace's objects. At every moment at most one side has a cluster that is not paused: the source is
// paused before the first copy is made, and the copies are paused until the last original is gone.
type mover struct {
	from, to  side
	namespace string
	patience  time.Duration
	sayf      func(format string, args ...any)
}

// poll returns once done does, or with its error or the context's.
func poll(ctx context.Context, done func() (bool, error)) error {
	for {
		if finished, err := done(); finished || err != nil {
			return err
		} else if !kube.Wait(ctx, clock.RealClock{}, lookEvery, nil) {
			return ctx.Err()
		}
	}
}

func (c *cluster) moveRecord(ctx context.Context, namespace string) (*corev1.ConfigMap, error) {
	return kube.Find[corev1.ConfigMap](ctx, c, model.Key{Namespace: namespace, Name: moveRecord})
}

// records returns the source's and the target's, or nil for one that does not exist.
func (m *mover) records(ctx context.Context) (out, in *corev1.ConfigMap, err error) {
	for _, s := range []*side{&m.from, &m.to} {
		var system corev1.Namespace
		if err := s.Get(ctx, model.Key{Name: metav1.NamespaceSystem}, &system); err != nil {
			return nil, nil, s.explain(err)
		}
		s.uid = string(system.UID)
	}
	if m.from.uid == m.to.uid {
		return nil, nil, errors.New("the source and the target are the same cluster")
	}
	read := func(s, peer side, role string) (*corev1.ConfigMap, error) {
		record, err := s.moveRecord(ctx, m.namespace)
		if record != nil && (record.Data[recordRole] != role || record.Data[recordPeer] != peer.uid) {
			return nil, fmt.Errorf("%s is the %s of an unfinished move of namespace %s, with %s; run that one again, or cancel it with --cancel",
				s.config.Host, record.Data[recordRole], m.namespace, record.Data[recordServer])
		}
		return record, s.explain(err)
	}
	if out, err = read(m.from, m.to, roleSource); err == nil {
		in, err = read(m.to, m.from, roleTarget)
	}
	return out, in, err
}

// snapshot reads both sides. Of the Secrets and ConfigMaps it reads those that either side's objects need.
func (m *mover) snapshot(ctx context.Context) (source, target *bundle.Bundle, err error) {
	source, err = m.from.gather(ctx, m.namespace)
	target, otherErr := m.to.gather(ctx, m.namespace)
	if err := cmp.Or(m.from.explain(err), m.to.explain(otherErr)); err != nil {
		return nil, nil, err
	}
	users := &bundle.Bundle{}
	users.Add(source.Objects()...)
	// Once the originals are gone, only the copies say what they needed.
	users.Add(slices.DeleteFunc(target.Objects(), func(o metav1.Object) bool { return o.GetAnnotations()[v1.AnnotationMove] == "" })...)
	return source, target, cmp.Or(m.from.explain(m.from.gatherNeeds(ctx, source, users)), m.to.explain(m.to.gatherNeeds(ctx, target, users)))
}

// check returns what a new move would take along, and changes nothing.
func (m *mover) check(ctx context.Context) (*bundle.Bundle, error) {
	source, target, err := m.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	_, _, collision := bundle.Move("new").Compare(source, target)
	if err := cmp.Or(source.Unmovable(), collision); err != nil {
		return nil, fmt.Errorf("%w; nothing was moved", err)
	}
	return source, nil
}

// run goes on from wherever the records say that the move is. A move that the target cannot take is cancelled.
func (m *mover) run(ctx context.Context) error {
	var refusal error
	for range mostCopyRounds {
		out, in, err := m.records(ctx)
		if err != nil {
			return err
		}
		if in != nil && in.Data[recordPhase] == phaseWithdrawn {
			in, err = nil, m.withdraw(ctx, in)
		}
		if err == nil && in == nil {
			out, in, err = m.begin(ctx, out)
		}
		if err == nil && in.Data[recordPhase] == phaseCopying {
			refusal, err = m.copy(ctx, in)
		}
		if err != nil {
			return err
		} else if refusal == nil {
			return m.finish(ctx, out, in)
		} else if !errors.Is(refusal, errStale) {
			break
		} else if err := m.withdraw(ctx, in); err != nil {
			return err
		}
	}
	if err := m.cancel(ctx); err != nil {
		return errors.Join(refusal, err)
	}
	return fmt.Errorf("%w; the move is cancelled, and the source goes on as before", refusal)
}

func (m *mover) begin(ctx context.Context, out *corev1.ConfigMap) (_, in *corev1.ConfigMap, _ error) {
	record := func(role string, peer side, paused string) *corev1.ConfigMap {
		return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: m.namespace, Name: moveRecord}, Data: map[string]string{
			recordRole: role, recordPeer: peer.uid, recordServer: peer.config.Host, recordPaused: paused,
		}}
	}
	if out == nil {
		source, err := m.check(ctx)
		if err != nil {
			return nil, nil, err
		}
		var paused []string
		for i := range source.Clusters {
			if source.Clusters[i].Spec.Paused {
				paused = append(paused, source.Clusters[i].Name)
			}
		}
		out = record(roleSource, m.to, strings.Join(paused, " "))
		if err := m.from.Create(ctx, out); err != nil {
			return nil, nil, m.from.explain(err)
		}
	}
	in = record(roleTarget, m.from, out.Data[recordPaused])
	in.Data[recordPhase] = phaseCopying
	err := m.to.ensureNamespace(ctx, m.namespace)
	if err == nil {
		err = m.to.Create(ctx, in)
	}
	return out, in, m.to.explain(err)
}

// copy pauses the source, copies it, and commits once the target has shown that it works. A refusal is why it did not.
func (m *mover) copy(ctx context.Context, in *corev1.ConfigMap) (refusal, _ error) {
	if err := m.pause(ctx); err != nil {
		return nil, err
	}
	move, deadline := bundle.Move(in.UID), time.Time{}
	err := poll(ctx, func() (bool, error) {
		source, target, err := m.snapshot(ctx)
		if err != nil {
			return false, err
		}
		missing, stale, collision := move.Compare(source, target)
		if stale || slices.ContainsFunc(source.Clusters, func(c v1.WorkloadCluster) bool { return !c.Spec.Paused }) {
			refusal = errStale
		}
		if refusal = cmp.Or(source.Unmovable(), collision, refusal); refusal != nil {
			return true, nil //nolint:nilerr // The caller gets the refusal.
		}
		for _, original := range missing {
			object := original.(client.Object).DeepCopyObject().(client.Object)
			if move.Prepare(object, source); err == nil {
				err = m.to.Create(ctx, object)
			}
		}
		if deadline.IsZero() && err == nil {
			deadline = time.Now().Add(m.patience)
			m.sayf("Copied the objects, which are paused on both sides")
		}
		if len(missing) > 0 {
			return false, m.to.explain(err)
		}
		pairs := move.Pairs(source, target)
		if i := slices.IndexFunc(pairs, func(pair bundle.Pair) bool { return pair.Unproven() != "" }); i >= 0 && !m.to.idle {
			if time.Now().After(deadline) {
				refusal = errors.New("the target cannot take over: " + pairs[i].Unproven())
			}
			return refusal != nil, nil
		}
		return true, m.commit(ctx, in, pairs)
	})
	return refusal, err
}

func (m *mover) pause(ctx context.Context) error {
	deadline := time.Now().Add(restPatience)
	return m.from.explain(poll(ctx, func() (bool, error) {
		source, err := m.from.gather(ctx, m.namespace)
		rests := m.from.idle || source.AtRest() || time.Now().After(deadline)
		for i := range source.Clusters {
			if cluster := &source.Clusters[i]; err == nil && !cluster.Spec.Paused {
				rests, err = false, m.from.setPaused(ctx, cluster, true)
			}
		}
		return rests, err
	}))
}

func (c *cluster) setPaused(ctx context.Context, cluster *v1.WorkloadCluster, paused bool) error {
	return edit(ctx, c, cluster, func(latest *v1.WorkloadCluster) { latest.Spec.Paused = paused })
}

func (m *mover) commit(ctx context.Context, in *corev1.ConfigMap, pairs []bundle.Pair) error {
	for _, pair := range pairs {
		before, fresh := pair.Copy.(client.Object), true
		err := onConflict(func() error {
			if !fresh {
				if err := m.to.Get(ctx, model.KeyOf(before), before); err != nil {
					return err
				}
			}
			after := before.DeepCopyObject().(client.Object)
			if bundle.Carry(after, pair.Original); kube.Equal(before, after) {
				return nil
			}
			fresh = false
			return m.to.Status().Update(ctx, after)
		})
		if err != nil {
			return m.to.explain(err)
		}
	}
	in.Data[recordPhase] = phaseCommitted
	return m.to.explain(m.to.Update(ctx, in))
}

// finish removes the originals, and only then lets the target act.
func (m *mover) finish(ctx context.Context, out, in *corev1.ConfigMap) error {
	move := bundle.Move(in.UID)
	source, target, err := m.snapshot(ctx)
	if err != nil {
		return err
	}
	if out == nil && slices.ContainsFunc(move.Pairs(source, target), func(pair bundle.Pair) bool {
		return move.Made(pair.Copy) && bundle.KindOf(pair.Copy) == v1.KindWorkloadCluster
	}) {
		return fmt.Errorf("both sides have the objects, and the source's ConfigMap %s is gone; the target's stay paused until one side's are removed", moveRecord)
	}
	if out != nil {
		for _, pair := range move.Pairs(source, target) {
			if err := m.from.forget(ctx, pair.Original.(client.Object)); err != nil {
				return m.from.explain(err)
			}
		}
		if err := kube.DeleteUnchanged(ctx, m.from, out); err != nil {
			return m.from.explain(err)
		}
	}
	m.sayf("Removed the objects from the source")
	for i := range target.Machines {
		if machine := &target.Machines[i]; move.ToDelete(machine) && err == nil {
			err = client.IgnoreNotFound(m.to.Delete(ctx, machine, client.Preconditions{UID: &machine.UID}))
		}
	}
	if err == nil {
		err = m.to.resume(ctx, slices.DeleteFunc(target.Clusters, func(c v1.WorkloadCluster) bool { return !move.Made(&c) }), in)
	}
	return m.to.explain(err)
}

// resume lifts the pause that a move has set, and ends its record.
func (c *cluster) resume(ctx context.Context, clusters []v1.WorkloadCluster, record *corev1.ConfigMap) error {
	for i := range clusters {
		if cluster := &clusters[i]; cluster.Spec.Paused && !slices.Contains(strings.Fields(record.Data[recordPaused]), cluster.Name) {
			if err := c.setPaused(ctx, cluster, false); err != nil {
				return err
			}
		}
	}
	return kube.DeleteUnchanged(ctx, c, record)
}

// withdraw removes the copies and the target's record. The source stays paused.
func (m *mover) withdraw(ctx context.Context, in *corev1.ConfigMap) error {
	if in.Data[recordPhase] != phaseWithdrawn {
		in.Data[recordPhase] = phaseWithdrawn
		if err := m.to.Update(ctx, in); err != nil {
			return m.to.explain(err)
		}
	}
	_, target, err := m.snapshot(ctx)
	if err != nil {
		return err
	}
	for _, object := range bundle.Move(in.UID).Copies(target) {
		if err := m.to.forget(ctx, object.(client.Object)); err != nil {
			return m.to.explain(err)
		}
	}
	return m.to.explain(kube.DeleteUnchanged(ctx, m.to, in))
}

// cancel gives the objects back to the source. Once the move is committed, it returns errCommitted.
func (m *mover) cancel(ctx context.Context) error {
	out, in, err := m.records(ctx)
	if err == nil && in != nil {
		if in.Data[recordPhase] == phaseCommitted {
			return errCommitted
		}
		err = m.withdraw(ctx, in)
	}
	if err != nil || out == nil {
		return err
	}
	source, err := m.from.gather(ctx, m.namespace)
	if err == nil {
		err = m.from.resume(ctx, source.Clusters, out)
	}
	return m.from.explain(err)
}

// settle ends an unfinished move in whichever direction it can.
func (m *mover) settle(ctx context.Context) error {
	if err := m.cancel(ctx); !errors.Is(err, errCommitted) {
		return err
	}
	return m.run(ctx)
}
