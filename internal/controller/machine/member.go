package machine

import (
	"context"
	"fmt"
	"slices"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/bootstrap"
	"drover.dev/drover/internal/model/lifecycle"
	"drover.dev/drover/internal/model/quorum"
	"drover.dev/drover/internal/runtime/kube"
)

// readPlane returns the control plane of a member, or of a deleted worker whose control plane may be going too.
func (r *Reconciler) readPlane(ctx context.Context, m *v1.Machine, cluster *v1.WorkloadCluster) (*quorum.Plane, error) {
	if !model.Made(cluster) || (!m.IsMember() && !model.Deleting(m)) {
		return nil, nil
	}
	if !m.IsMember() && !model.Unborn(cluster) {
		// That takes every Machine of the cluster, which most deletions can do without.
		pools, err := kube.Pools(ctx, r.Client, m.Namespace)
		if err != nil || slices.ContainsFunc(pools, func(pool v1.Pool) bool {
			return model.IsControlPlane(pool) && model.Names(pool, v1.KindWorkloadCluster, cluster.Name)
		}) {
			return nil, err
		}
	}
	return r.Surveys.Plane(ctx, r.Env, cluster)
}

// readTicket returns nil unless a restore names the Machine.
func (r *Reconciler) readTicket(ctx context.Context, m *v1.Machine, cluster *v1.WorkloadCluster) (*bootstrap.Ticket, error) {
	if !model.Restores(cluster, m) {
		return nil, nil
	}
	secret, err := r.Secrets.Get(ctx, bootstrap.TicketSecret(cluster))
	return bootstrap.TicketIn(secret), err
}

// wakeWaiting wakes a made cluster's members, and its Machines that wait for a server or for their deletion.
func (r *Reconciler) wakeWaiting(ctx context.Context, cluster *v1.WorkloadCluster) {
	// The cache fails only while it stops.
	machines, _ := kube.Machines(ctx, r.Client, kube.ByCluster, model.KeyOf(cluster))
	for i := range machines {
		if m := &machines[i]; m.IsMember() || !m.Launched() || model.Deleting(m) {
			r.Loop.Wake(model.KeyOf(m))
		}
	}
}

// recordInit makes the Machine the one that runs kubeadm init. Only the Machine's own controller writes that, so the
// record never names one that has gone unseen. The write's event brings the next pass.
func (r *Reconciler) recordInit(ctx context.Context, s *observation, init *v1.Init) error {
	cluster := s.Cluster.DeepCopy()
	if err := kube.Patch(ctx, r.Client, cluster, func() { cluster.Spec.Init = init }); err != nil {
		return fmt.Errorf("recording the init: %w", err)
	}
	r.Announce(cluster, v1.ReasonInitializing, "Machine "+init.Machine+" will run kubeadm init")
	return nil
}

// endInit allows another init, if the Machine that is about to go was the first server and has left none behind.
func (r *Reconciler) endInit(ctx context.Context, s *observation, d lifecycle.Decision) error {
	if !s.Machine.IsMember() || !model.Unborn(s.Cluster) || !lifecycle.GivesUpServer(&s.Snapshot, d) {
		return nil
	}
	// The cache may lack a record that the last pass wrote.
	cluster, err := kube.Find[v1.WorkloadCluster](ctx, r.Live, model.KeyOf(s.Cluster))
	if err != nil || !lifecycle.EndsInit(cluster, s.Machine) {
		return err
	}
	return kube.Patch(ctx, r.Client, cluster, func() { cluster.Spec.Init.State = v1.InitGone })
}
