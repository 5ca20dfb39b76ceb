package pool

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/adoption"
	"drover.dev/drover/internal/model/history"
	"drover.dev/drover/internal/model/inventory"
	"drover.dev/drover/internal/model/rollout"
	"drover.dev/drover/internal/runtime/account"
	"drover.dev/drover/internal/runtime/kube"
)

// readAdoptable returns nil unless the pool has names left to adopt, and both its cluster and its account can be read.
func (r *Reconciler) readAdoptable(ctx context.Context, s observation) (*adoption.World, error) {
	names := adoption.Pending(s.Pool, s.Machines)
	if len(names) == 0 {
		return nil, nil
	}
	cluster, key := model.Sibling(s.Pool, s.Pool.PoolSpec().ClusterName), model.Sibling(s.Pool, s.Blueprint().AccountName)
	state, nodes := r.Clusters.Cluster(cluster).Observe()
	view, instances := r.Accounts.Account(key).Inventory()
	if !state.Reachable() || !view.Problem.None() {
		return nil, nil
	}
	w := &adoption.World{
		Nodes: map[string]*corev1.Node{}, Twins: map[string]string{}, Instances: instances, Source: adoption.Source{Driver: view.Driver, Identity: view.Identity},
		Retained: inventory.Retained(s.Accounts[key.Name].Object),
	}
	for _, name := range names {
		if w.Nodes[name] = nodes.Named(name); w.Nodes[name] == nil {
			continue
		}
		for _, twin := range nodes.WithProviderID(w.Nodes[name].Spec.ProviderID) {
			if twin.Name != name {
				w.Twins[name] = twin.Name
			}
		}
	}
	pools, poolsErr := kube.Pools(ctx, r.Client, cluster.Namespace)
	machines, err := kube.List[v1.MachineList](ctx, r.Client, cluster.Namespace)
	w.Pools, w.Machines = pools, machines.Items
	return w, errors.Join(poolsErr, err)
}

// readNamesakes adds the instances that a pool of this name has made.
func (r *Reconciler) readNamesakes(ctx context.Context, pool v1.Pool, live *account.Account, known *rollout.Account) error {
	view, instances := live.Inventory()
	known.Problem, known.Source, known.Known = view.Problem, adoption.Source{Driver: view.Driver, Identity: view.Identity}, map[string]bool{}
	for _, instance := range instances {
		// One that was just deleted can linger in listings.
		if !adoption.MadeByNamesake(instance, pool) || !live.Peek(instance.ID).Bound.Delete.Accepted.IsZero() {
			continue
		}
		machines, err := kube.Machines(ctx, r.Client, kube.ByID, model.Key{Name: instance.Owner.Machine})
		if err != nil {
			return err
		}
		known.Tagged, known.Known[instance.Owner.Machine] = append(known.Tagged, instance), len(machines) > 0
	}
	return nil
}

// adopt records each server in a new Machine. Only then does that Machine tag it.
func (r *Reconciler) adopt(ctx context.Context, s observation, d rollout.Decision) error {
	var adopted []string
	defer func() {
		if len(adopted) > 0 {
			r.Announce(s.Pool, "AdoptedMachines", "Adopted "+model.Some(adopted))
		}
	}()
	for _, match := range d.Adopts() {
		machine := s.NewMachine(d, "", v1.ID(r.Random.ID()))
		for _, machine.Name = range match.Names(machine.Spec.ClusterName) {
			// One of this cluster may have been made for this very Node a moment ago, and must make the create fail.
			other, err := kube.Peek[v1.Machine](ctx, r.Client, model.KeyOf(machine))
			if err != nil {
				return err
			} else if other == nil || (other.Spec.ClusterName == machine.Spec.ClusterName && (!match.Back || string(other.Spec.ID) == match.Instance.Owner.Machine)) {
				break
			}
		}
		match.Bind(machine, s.Pool, v1.ID(r.Random.ID()), s.Now)
		err := r.Refusals.CreateIntact(ctx, machine)
		if machine.UID != "" {
			s.expected.expect(machine, s.Now)
			r.Record(machine, history.Adopted, model.Cause{Message: "server " + match.Instance.ID + ", of Node " + machine.NodeName()})
			adopted = append(adopted, machine.Name)
		}
		if err != nil {
			return fmt.Errorf("creating Machine %s: %w", machine.Name, s.expected.doubt(err))
		}
	}
	return nil
}
