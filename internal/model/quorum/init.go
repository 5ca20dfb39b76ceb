package quorum

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
)

// Initializer returns the Machine that the record of init names, or nil.
func (p *Plane) Initializer() *v1.Machine {
	return lists.First(p.Machines, func(m *v1.Machine) bool { return Founds(p.Cluster, m) })
}

// tooYoung is the age until which a first server can hold no cluster that is in use.
const tooYoung = 5 * time.Minute

// Unwatched reports whether an init that shows no result began long before this Drover did. Nothing else gives away an
// etcd snapshot of the management cluster from the minutes of that init. The plane may be nil.
func (p *Plane) Unwatched() bool {
	first := p.pendingInit()
	return first != nil && p.Survey.Watched.After(first.Spec.Attempt.Time.Add(tooYoung))
}

// pendingInit returns the first member of a cluster that has never answered, if it may have a server and is to keep it.
func (p *Plane) pendingInit() *v1.Machine {
	if p == nil || !model.Unborn(p.Cluster) {
		return nil
	}
	if first := p.Initializer(); first != nil && !model.Deleting(first) && first.Spec.Attempt != nil && first.Status.FailureReason == "" {
		return first
	}
	return nil
}

// MayExist says why the first server may run a cluster that is in use, although its objects show none, or nothing.
func (p *Plane) MayExist() model.Cause {
	const advice = "so its server may run a cluster that does not answer now; if its init is known to have failed, delete it"
	switch first := p.pendingInit(); {
	case first == nil || first.Spec.ProviderID == "" || model.Condition(first.Status.Conditions, v1.ConditionInstanceReady).Reason == v1.ReasonInstanceStarting:
		return model.Cause{}
	case first.Status.RestoredAt != nil:
		return model.Causef(v1.ReasonInitHeld, "Machine %s was restored, %s", first.Name, advice)
	case p.Unwatched():
		return model.Causef(v1.ReasonInitHeld, "Drover did not see Machine %s start, %s", first.Name, advice)
	default:
		return model.Cause{}
	}
}

// Founder returns the Machine whose turn it is to record an init, if the cluster has yet to answer and its
// objects show nothing against one. The cause says how far the cluster is.
func (p *Plane) Founder() (*v1.Machine, model.Cause) {
	waiting := func(message string) model.Cause { return model.Cause{Reason: v1.ReasonInitializing, Message: message} }
	init, first := p.Cluster.Spec.Init, p.Initializer()
	switch held := p.MayExist(); {
	case first != nil && model.Deleting(first):
		return nil, model.Trouble(first).Via(v1.KindMachine, first.Name)
	case !held.None():
		return nil, held
	case first != nil:
		return nil, cmp.Or(model.Trouble(first), waiting("it runs kubeadm init")).Via(v1.KindMachine, first.Name)
	case init != nil && init.State != v1.InitGone:
		return nil, model.Causef(v1.ReasonInitHeld, "Machine %s may have run kubeadm init, and has gone without proof that its server has; once that server is gone, set spec.init.state to Gone", init.Machine)
	case p.Pool == nil:
		return nil, model.Cause{Reason: v1.ReasonNoControlPlane, Message: "no MachineDeployment with role: ControlPlane names this cluster"}
	}
	if p.Pool.Spec.Adopt != nil {
		return nil, model.Causef(v1.ReasonInitHeld, "MachineDeployment %s adopts a cluster that exists; put its roots in the Secret %s-ca and those beside it, as drover adopt does", p.Pool.Name, p.Cluster.Name)
	}
	for _, m := range p.Machines {
		if m.Launched() || model.MachineRestored(m, p.Pool) {
			return nil, model.Causef(v1.ReasonInitHeld, "Machine %s may be a member of a cluster that exists; restore this WorkloadCluster and its Secrets from a newer backup", m.Name)
		}
	}
	i := slices.IndexFunc(p.Machines, func(m *v1.Machine) bool { return !model.Deleting(m) })
	switch {
	case i < 0 || !model.Stamped(p.Pool):
		stalled := model.Condition(p.Pool.Status.Conditions, v1.ConditionReady).Cause
		return nil, cmp.Or(stalled, waiting("waiting for its first Machine")).Via(v1.KindMachineDeployment, p.Pool.Name)
	case model.Endpoint(p.Cluster) == "":
		return nil, model.Cause{Reason: v1.ReasonBuilding, Message: "waiting for the load balancer's address; see InfrastructureReady"}
	default:
		return p.Machines[i], waiting("starting Machine " + p.Machines[i].Name)
	}
}

// Unaccounted holds an init while the cloud has servers of the cluster's that no Machine stands for. A cluster that
// exists looks so when its objects have been lost, and applied again.
func (p *Plane) Unaccounted(tagged []*cloud.Instance) model.Cause {
	pool := cloud.PoolID(string(p.Cluster.Spec.ID), v1.KindMachineDeployment, p.Pool.Name)
	var names []string
	for _, instance := range tagged {
		if instance.Owner.Pool == pool && instance.State != cloud.Deleting && !slices.ContainsFunc(p.Machines, func(m *v1.Machine) bool { return string(m.Spec.ID) == instance.Owner.Machine }) {
			names = append(names, sanitize.Message(instance.Name))
		}
	}
	if len(names) == 0 {
		return model.Cause{}
	}
	return model.Causef(v1.ReasonInitHeld, "these servers of the control plane have no Machine, and may hold the cluster: %s; restore their Machines, or delete them", model.Some(slices.Sorted(slices.Values(names))))
}

// WouldOverwrite holds an init while a Secret that is not the cluster's has the name of one of its own. Those that do not exist are nil.
func (p *Plane) WouldOverwrite(secrets map[string]*corev1.Secret) model.Cause {
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		if secret := secrets[name]; secret != nil && secret.Labels[v1.LabelCluster] != p.Cluster.Name {
			return model.Causef(v1.ReasonInitHeld, "the Secret %s exists, and the cluster's own would overwrite it; give the cluster another name, or to allow that, label the Secret %s=%s",
				name, v1.LabelCluster, p.Cluster.Name)
		}
	}
	return model.Cause{}
}

// Turn is what a member without a server is to do.
type Turn struct {
	// Record is to be written to the cluster first, on condition that the cluster is as it was read.
	Record *v1.Init
	// Waiting is set until it may have a server.
	Waiting model.Cause
}

// TurnOf decides from the cluster's object alone, so that one conditional write covers it all.
func TurnOf(cluster *v1.WorkloadCluster, m *v1.Machine) Turn {
	init, its := cluster.Spec.Init, cluster.Status.ControlPlane.Joining == m.Spec.ID
	waiting := model.Cause{Reason: v1.ReasonWaitingToCreate, Message: "waiting for its turn to join the control plane"}
	switch {
	case !model.Made(cluster):
		return Turn{Waiting: model.Cause{Reason: v1.ReasonInvalidConfiguration, Message: "spec.controlPlane: WorkloadCluster " + cluster.Name + " is not one that Drover makes"}}
	case model.Restores(cluster, m):
		return Turn{}
	case !model.Restoring(cluster).None():
		// The restore's own message repeats this Machine's.
		return Turn{Waiting: waiting}
	case !model.Unborn(cluster) && its && !Founds(cluster, m), model.Unborn(cluster) && Founds(cluster, m) && init.State == v1.InitStarted:
		return Turn{}
	case model.Unborn(cluster) && its && (init == nil || init.State == v1.InitGone) && model.Endpoint(cluster) != "":
		return Turn{Waiting: waiting, Record: &v1.Init{Machine: m.Name, MachineID: m.Spec.ID, Endpoint: model.Endpoint(cluster), State: v1.InitStarted}}
	}
	if held := model.Condition(cluster.Status.Conditions, v1.ConditionControlPlaneReady); model.Severity(held.Reason) > model.Severity(v1.ReasonMemberJoining) && !held.IsTrue() &&
		cluster.Status.ControlPlane.CausedBy.Name != m.Name {
		return Turn{Waiting: held.Via(v1.KindWorkloadCluster, cluster.Name)}
	}
	return Turn{Waiting: waiting}
}

// Founds reports whether the record of init names the Machine. The cluster may be nil.
func Founds(cluster *v1.WorkloadCluster, m *v1.Machine) bool {
	return cluster != nil && cluster.Spec.Init != nil && cluster.Spec.Init.MachineID == m.Spec.ID && m.Spec.ID != ""
}
