package lifecycle

import (
	"cmp"
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/inventory"
	"drover.dev/drover/internal/model/launch"
	"drover.dev/drover/internal/model/network"
	"drover.dev/drover/internal/model/quorum"
	"drover.dev/drover/internal/model/validation"
)

// Launch is how far a Machine without an instance has come toward a create.
type Launch struct {
	// Blocked is what, outside the Machine, forbids any create.
	Blocked model.Cause
	// Bootstrap says whether there is user data. Instance is set if something else is in the way.
	Bootstrap, Instance model.Verdict
	// Init is to be recorded on the cluster before the Machine may go on.
	Init *v1.Init
	Wake time.Time
}

// Preflight checks all that a create needs but a permit, a host and resources, and reports whether to go on.
func Preflight(s *Snapshot, d Decision) (Launch, bool) {
	if blocked := s.createBlocked(); !blocked.None() {
		return Launch{Blocked: blocked, Bootstrap: blocked.Unknown()}, false
	}
	if s.View.Driver == nil {
		return Launch{Bootstrap: cmp.Or(d.Verdict, s.waiting()).Unknown()}, false
	}
	if err := s.validate(); err != nil {
		invalid := model.Cause{Reason: v1.ReasonInvalidConfiguration, Message: err.Error()}
		return Launch{Bootstrap: invalid.Unknown(), Instance: invalid.False()}, false
	}
	if turn := s.turn(); !turn.Waiting.None() {
		result := Launch{Blocked: turn.Waiting, Bootstrap: turn.Waiting.Unknown()}
		if d.Create {
			result.Init = turn.Record
		}
		return result, false
	}
	// What is wrong with the user data shows before the Machine has a placement.
	var result Launch
	if _, result.Bootstrap = s.UserData(s.Market().Placements()[0]); !result.Bootstrap.IsTrue() || !d.Create {
		return result, false
	}
	// A Node from the attempt's own second would pass for the new instance's.
	if s.Named != nil && s.Soon(s.Named.CreationTimestamp.Add(time.Second)) {
		result.Wake = s.Named.CreationTimestamp.Add(time.Second)
		return result, false
	}
	return result, true
}

// turn holds a member until its turn, and a worker until the cluster has an endpoint and a version.
func (s *Snapshot) turn() quorum.Turn {
	switch init := s.Cluster.Spec.Init; {
	case !s.Plane.AwaitsBackup(s.Machine).None():
		return quorum.Turn{Waiting: s.Plane.AwaitsBackup(s.Machine)}
	case s.Machine.IsMember():
		return quorum.TurnOf(s.Cluster, s.Machine)
	case model.Unborn(s.Cluster) && s.Machine.Spec.Bootstrap.ExpectsNode() && (init == nil || init.State != v1.InitStarted || s.Cluster.Status.ControlPlane.Version == ""):
		return quorum.Turn{Waiting: s.viaCluster(model.Initializing)}
	default:
		return quorum.Turn{}
	}
}

func (s *Snapshot) createBlocked() model.Cause {
	m := s.Machine
	deleting := model.Cause{Reason: v1.ReasonDeleting, Message: "it is being deleted, and takes new instances only for pools that are not"}
	served := s.Pool != nil && !model.Deleting(s.Pool)
	// Other problems leave the cluster merely unreachable, which holds no create back.
	final := []string{v1.ReasonClusterNotFound, v1.ReasonClusterChanged, v1.ReasonClusterGone, v1.ReasonDuplicateIdentity, v1.ReasonInvalidConfiguration, v1.ReasonManagedElsewhere}
	switch {
	case slices.Contains(final, s.State.Problem.Reason):
		return s.viaCluster(s.State.Problem)
	case s.Paused():
		return model.Paused(s.Cluster)
	case !model.Unidentified(s.Cluster).None():
		return model.Unidentified(s.Cluster)
	case model.Deleting(s.Cluster) && !served:
		return s.viaCluster(deleting)
	case s.Account != nil && model.Deleting(s.Account) && !served:
		return s.viaAccount(deleting)
	case m.Spec.SetName != "" && s.Pool == nil:
		ref := model.PoolOf(m)
		return model.Cause{Reason: v1.ReasonPoolNotFound, Message: "it does not exist"}.Via(ref.Kind, ref.Name)
	case s.Cluster.Spec.ID == "" || !model.HasFinalizer(s.Cluster) || (s.Account != nil && !model.HasFinalizer(s.Account)) || s.State.Pending:
		// The first answer, or its timeout, comes within seconds, and may show another cluster or an older version.
		return model.WaitingToCreate
	default:
		return model.Cause{}
	}
}

func (s *Snapshot) validate() error {
	if err := cmp.Or(validation.Settings(s.Machine.Spec.Settings), validation.Allocation(&s.Machine.Spec)); err != nil {
		return err
	}
	return validation.Instance(s.InstanceSpec(&v1.Attempt{}), s.Account, s.View.Driver)
}

// waiting says why a Machine has no instance: the latest refusal, whether its own or its pool's probe's.
func (s *Objects) waiting() model.Verdict {
	if s.probing() {
		backoff := s.Pool.PoolStatus().CreateBackoff
		return model.False(backoff.Reason, backoff.Message)
	}
	if attempt := s.attempt(); attempt != nil {
		return model.False(attempt.Reason, attempt.Message)
	}
	return model.WaitingToCreate.False()
}

// probing reports whether the pool's creates are failing. Until a probe is answered, that stays the cause.
func (s *Objects) probing() bool {
	return s.Pool != nil && s.Pool.PoolStatus().CreateBackoff.NextAttempt != nil
}

// Market returns where the Machine's instance may go.
func (s *Objects) Market() launch.Market {
	return launch.Market{Instance: s.Machine.Spec.Instance, DefaultZone: s.Account.Spec.Region}
}

// OwnPermit is the permit of a Machine without a pool, unless its own backoff says to come back then.
func (s *Objects) OwnPermit(soldOut map[v1.Placement]time.Time) (launch.Permit, time.Time) {
	market := s.Market()
	market.SoldOut = soldOut
	placement, due := market.Alone(s.attempt(), s.Now)
	if s.Machine.Status.RetryInputs == s.RetryInputs() && s.Now.Before(due) {
		return launch.Permit{}, due
	}
	return launch.Permit{Number: launch.NextNumber(s.Machine), Placement: placement}, time.Time{}
}

// RetryInputs changes with all that ends the backoff of a Machine without a pool.
func (s *Objects) RetryInputs() string {
	return model.Digest([]string{s.Account.Status.CredentialsVersion, s.Machine.Annotations[v1.AnnotationRetry]})
}

// NoFreeHost is the verdict on a cloud whose instances are claimed. Waiting costs no attempt and no backoff, so
// the Machine can move as soon as a host is listed.
var NoFreeHost = model.False(v1.ReasonInsufficientCapacity, "no free host fits the Machine's types, zones and host selector; waiting for one")

// Unprepared says why the Machine's network or resources cannot be had now, or nothing.
func (s *Snapshot) Unprepared() model.Cause {
	if blocked := s.View.ResourcesBlocked(s.Machine.Status.Resources); !blocked.None() {
		return s.viaAccount(blocked)
	}
	if _, builds := s.View.Driver.(cloud.Builder); !builds {
		return model.Cause{}
	}
	_, unbuilt := networkOf(s.Cluster, s.Machine)
	return unbuilt
}

// Preparing is the verdict while resources are being made. A probe keeps showing the failure that it follows.
func (s *Objects) Preparing(progress inventory.Progress) model.Verdict {
	if progress.Round == nil || (s.waiting().Reason != v1.ReasonWaitingToCreate && len(progress.Round.Missing) > 0) {
		return model.Verdict{}
	}
	return progress.Cause(v1.ReasonCreating).False()
}

// InstanceSpec returns what an attempt asks for, without user data and resources.
func (s *Objects) InstanceSpec(attempt *v1.Attempt) cloud.InstanceSpec {
	m := s.Machine
	owner := cloud.Owner{Cluster: s.clusterID(), Machine: string(m.Spec.ID), Attempt: string(attempt.ID)}
	if pool := model.PoolOf(m); pool.Kind != "" {
		owner.Pool = cloud.PoolID(owner.Cluster, pool.Kind, pool.Name)
	}
	network, _ := networkOf(s.Cluster, m)
	return cloud.InstanceSpec{
		Name: m.Name, Owner: owner, Placement: attempt.Placement, FreeHost: attempt.Host, Instance: m.Spec.Instance, Network: network,
		Address: m.Spec.FixedAddress(), PlacementGroup: m.Spec.Allocation.PlacementGroup, Adopted: m.Spec.Adoption != nil,
		InheritedIP: string(model.Either(m.Spec.Adoption, &v1.Adoption{}).FloatingIP),
	}
}

// networkOf returns the defaults that a cluster's infrastructure gives a Machine, or why it must wait for
// them. The load balancer is none of them, so a broken one holds no Machine back.
func networkOf(cluster *v1.WorkloadCluster, machine *v1.Machine) (cloud.Network, model.Cause) {
	if !network.Holds(cluster, machine.Spec.AccountName) {
		return cloud.Network{}, model.Cause{}
	}
	built := cluster.Status.Infrastructure
	own := network.Of(built)
	if model.Flagged(machine, v1.AnnotationBastion) {
		own.SecurityGroupIDs = []string{built.BastionSecurityGroupID}
	}
	if own.ID == "" || slices.Contains(own.SecurityGroupIDs, "") {
		return own, model.Cause{Reason: v1.ReasonBuilding, Message: "its network is not built yet; see its InfrastructureReady"}.Via(v1.KindWorkloadCluster, cluster.Name)
	}
	return own, model.Cause{}
}

// NetworkChanged reports whether networkOf may now say something else.
func NetworkChanged(before, after *v1.WorkloadCluster) bool {
	a, b := before.Status.Infrastructure, after.Status.Infrastructure
	return a.SubnetID != b.SubnetID || len(a.Subnets) != len(b.Subnets) || a.BastionSecurityGroupID != b.BastionSecurityGroupID || !slices.Equal(a.SecurityGroupIDs, b.SecurityGroupIDs)
}
