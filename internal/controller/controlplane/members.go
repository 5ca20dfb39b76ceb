package controlplane

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/bootstrap"
	"drover.dev/drover/internal/model/destroy"
	"drover.dev/drover/internal/model/network"
	"drover.dev/drover/internal/model/pki"
	"drover.dev/drover/internal/model/quorum"
	"drover.dev/drover/internal/runtime/background"
	"drover.dev/drover/internal/runtime/etcd"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/workload"
)

// admit prepares the cluster for the one Machine whose turn it is, and leaves nothing for a join between turns.
func (r *Reconciler) admit(s *observation, roots pki.Roots) (done result) {
	next := s.Joiner()
	keys, derived := s.keys(model.Either(next, &v1.Machine{}).Spec.ID)
	if !derived {
		return done
	}
	call := workload.Call[struct{}]{Owner: s.Cluster.UID, Name: "admit a member", Done: s.wake}
	step := workload.Unseal
	if next != nil {
		configuration, invalid := bootstrap.ClusterConfiguration(s.Cluster, *next.Spec.ControlPlane, next.Spec.Version)
		if invalid != nil {
			return result{trouble: model.Cause{Reason: v1.ReasonInvalidConfiguration, Message: invalid.Error()}}
		}
		admission := workload.Admission{Configuration: configuration, Bindings: bootstrap.Bindings(next.Spec.Version), Roots: roots, Key: keys.Certificates}
		admission.Adopted = slices.ContainsFunc(s.Machines, func(m *v1.Machine) bool { return m.Spec.Adoption != nil && !m.Spec.Adoption.TakenBack })
		// It is done again, in case a former leader or a person has removed the Secret.
		call.Goal, call.Recheck = string(next.Spec.ID)+model.Digest(configuration), time.Minute
		step = func(ctx context.Context, api kubernetes.Interface) error { return workload.Admit(ctx, api, admission) }
	}
	first, _ := s.keys(model.Either(s.Cluster.Spec.Init, &v1.Init{}).MachineID)
	call.Run = workload.Errand(func(ctx context.Context, api kubernetes.Interface) error {
		if err := workload.RevokeInitTokens(ctx, api, first.Init); err != nil {
			return err
		}
		return step(ctx, api)
	})
	_, reply := workload.Do(s.workload, call)
	if done.trouble, done.again = reply.Problem, reply.Again; next != nil && (reply.Done || s.Cluster.Status.ControlPlane.Joining == next.Spec.ID) {
		done.joining = next.Spec.ID
	}
	return done
}

// remove takes the next member to go one step on: its leadership, then the load balancer, then the member itself.
func (r *Reconciler) remove(s *observation, access etcd.Access) (done result) {
	member, again := s.Departure()
	if done.again = again; member == nil {
		return done
	}
	if name := s.UndrainedNode(member); name != "" {
		node, reply := workload.FindNode(s.workload, s.Cluster.UID, name, s.wake)
		if !destroy.AwaitsNode(model.NodeReady(node), reply).None() {
			if done.again = model.Earliest(again, reply.Again); model.NodeReady(node) {
				done.trouble = model.Cause{Reason: v1.ReasonMemberLeaving, Message: "Node " + name + " is Ready and has not been drained, so its member stays; if its server is an orphan, power that off"}
			}
			return done
		}
	}
	m, heir := s.Machine(member.Machine), s.Heir(member)
	job := background.Job[struct{}]{
		Owner: s.Cluster.UID, Name: "remove a member", Recheck: time.Second, Retry: time.Second, LongestRetry: 10 * time.Second, Timeout: 30 * time.Second, Done: s.wake,
	}
	if member.Leader {
		job.Goal, job.Run = "leader "+member.ID, func(ctx context.Context) (struct{}, error) {
			return struct{}{}, r.Etcd.MoveLeader(ctx, access, *member, *heir)
		}
	} else {
		if done.leaving = member.Machine; m != nil && member.Healthy && network.Balances(s.Cluster, m) {
			done.trouble = model.Cause{Reason: v1.ReasonMemberLeaving, Message: "waiting for the load balancer to let go of Machine " + m.Name + "; see InfrastructureReady"}
			return done
		}
		job.Goal, job.Run = "member "+member.ID, func(ctx context.Context) (struct{}, error) {
			return struct{}{}, r.removeMember(ctx, s, access, member.ID)
		}
	}
	outcome := background.Do(r.Jobs, job)
	if done.again = model.Earliest(done.again, outcome.Again); outcome.Err != nil {
		done.trouble = model.Cause{Reason: v1.ReasonMemberLeaving, Message: sanitize.Message(outcome.Err.Error()) + "; trying again"}
	}
	return done
}

// removeMember decides again, on the API server's own objects and on a list that it reads itself. It runs in the
// background, and never beside another removal.
func (r *Reconciler) removeMember(ctx context.Context, s *observation, access etcd.Access, id string) error {
	cluster, err := kube.Find[v1.WorkloadCluster](ctx, r.Live, model.KeyOf(s.Cluster))
	if err != nil || cluster == nil || cluster.UID != s.Cluster.UID {
		return err
	}
	pools, poolsErr := kube.Pools(ctx, r.Live, cluster.Namespace)
	machines, machinesErr := kube.Machines(ctx, r.Live, kube.ByCluster, model.KeyOf(cluster))
	if err := errors.Join(poolsErr, machinesErr); err != nil {
		return err
	}
	plane := quorum.Of(cluster, pools, machines, r.Etcd.Survey(ctx, access).After(s.Survey), r.Clock.Now())
	member, _ := plane.Departure()
	if member == nil || member.ID != id || member.Leader {
		return nil
	}
	c := destroy.Case{Act: destroy.RemoveMember, Held: model.Paused(cluster), Quorum: plane.Needed(member), MemberID: id, Listed: plane.Survey.Began, Current: true}
	if m := plane.Machine(member.Machine); m != nil {
		// An edit since the drain may be a hook, or Retain.
		c.Current = m.Status.ObservedGeneration == m.Generation && m.Spec.DeletionPolicy != v1.DeletionRetain
	}
	permit, missing := destroy.Check(c)
	if !missing.None() {
		return nil
	}
	if err := r.Etcd.Remove(ctx, access, *plane.Heir(member), permit); err != nil {
		return err
	}
	r.Announce(cluster, "MemberRemoved", fmt.Sprintf("Removed member %s at %s from etcd", cmp.Or(member.Name, member.ID), member.Address))
	return nil
}

// How often etcd is read: at rest, while something is wrong, and while a member is on its way in or out.
const atRest, inTrouble, inChange = 15 * time.Second, 3 * time.Second, 500 * time.Millisecond

// survey keeps the cluster's survey current, and returns when to ask again.
func (r *Reconciler) survey(s *observation, access etcd.Access) time.Time {
	every := atRest
	if s.Changing() && s.Unknown().None() {
		every = inChange
	} else if !s.Trouble().None() {
		every = inTrouble
	}
	pods, listed := workload.Do(s.workload, workload.Call[[]corev1.Pod]{
		Owner: s.Cluster.UID, Name: "list the control plane's pods", Recheck: max(every, time.Second), Run: workload.ComponentPods, Done: s.wake,
	})
	asked := background.Do(r.Jobs, background.Job[quorum.Survey]{
		Owner: s.Cluster.UID, Name: "survey", Recheck: every, Timeout: 25 * time.Second, Done: s.wake,
		Run: func(ctx context.Context) (quorum.Survey, error) { return r.Etcd.Survey(ctx, access), nil },
	})
	// Without the pods every member would pass for whole, so the last survey stands while they are on their way.
	if survey := asked.Value; survey.Began.After(s.Survey.Began) && (listed.Done || !listed.Problem.None() || !survey.Problem.None() || !s.state.Reachable()) {
		if listed.Done {
			survey = survey.With(pods)
		}
		r.Surveys.Set(s.Cluster.UID, survey.After(s.Survey))
		if s.wake(); every != atRest || !survey.Says(s.Survey) || !s.Unknown().None() {
			r.Surveyed(s.Plane)
		}
	}
	return model.Earliest(listed.Again, asked.Again)
}
