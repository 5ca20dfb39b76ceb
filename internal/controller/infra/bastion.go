package infra

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/revision"
	"drover.dev/drover/internal/model/validation"
	"drover.dev/drover/internal/runtime/kube"
)

func isBastion(machine *v1.Machine) bool {
	return model.Flagged(machine, v1.AnnotationBastion) && machine.Spec.SetName == ""
}

// bastionMachine is the Machine that a cluster's bastion is. It has no owner reference, which a restore
// would leave stale.
func bastionMachine(cluster *v1.WorkloadCluster) (*v1.Machine, model.Cause) {
	wanted := cluster.Spec.Infrastructure
	if err := validation.Bastion(wanted); err != nil {
		return nil, model.Cause{Reason: v1.ReasonInvalidConfiguration, Message: err.Error()}
	}
	instance := *wanted.Bastion.Instance.DeepCopy()
	instance.OpenStack = model.Either(instance.OpenStack, &v1.OpenStackInstance{})
	if instance.OpenStack.FloatingIP == nil {
		instance.OpenStack.FloatingIP = &v1.OpenStackFloatingIP{Network: wanted.Network.ExternalNetwork}
	}
	machine := &v1.Machine{ObjectMeta: metav1.ObjectMeta{
		Namespace: cluster.Namespace, Name: bastionName(cluster.Name),
		Labels: map[string]string{v1.LabelCluster: cluster.Name}, Annotations: map[string]string{v1.AnnotationBastion: "true"},
	}}
	machine.Spec.ClusterName = cluster.Name
	machine.Spec.Blueprint = v1.Blueprint{AccountName: wanted.AccountName, Instance: instance, Bootstrap: &v1.Bootstrap{None: &v1.NoBootstrap{}}}
	return machine, model.Cause{}
}

// bastionName is a host name, which a cluster's name may be too long or too dotted for.
func bastionName(cluster string) string {
	const suffix = "-bastion"
	if len(cluster+suffix) > 63 || slices.Contains([]byte(cluster), '.') {
		cluster = "cluster-" + model.Digest(cluster)
	}
	return cluster + suffix
}

// keepBastion keeps the bastion's group and Machine, and returns BastionReady.
func (p *pass) keepBastion(ctx context.Context) (model.Verdict, error) {
	var current *v1.Machine
	if i := slices.IndexFunc(p.machines, func(m v1.Machine) bool { return isBastion(&m) && m.Name == bastionName(p.cluster.Name) }); i >= 0 {
		current = p.machines[i].DeepCopy()
	}
	if p.status.BastionAddress = ""; current != nil && !model.Deleting(current) {
		p.status.BastionAddress = addressOf(current, corev1.NodeExternalIP)
	}
	// In a deleted cluster it goes last, as it may be needed to find out why the others do not.
	if p.wanted.Bastion == nil || (model.Deleting(p.cluster) && (current == nil || len(p.machines) == 1)) {
		return p.removeBastion(ctx, current)
	}
	if verdict, halted := p.halted(); halted {
		return verdict, nil
	}
	group, err := p.pursue(ctx, cloud.InfrastructureSpec{Part: cloud.PartBastion}, false)
	if err != nil {
		return model.Verdict{}, err
	}
	if group.Reached {
		p.status.BastionSecurityGroupID = group.Round.Known[cloud.BuiltGroups]
	}
	wanted, invalid := bastionMachine(p.cluster)
	switch verdict := judge(group, p.status.BastionSecurityGroupID != ""); {
	case !invalid.None():
		return invalid.False(), nil
	case verdict.IsFalse():
		return verdict, nil
	case current == nil:
		return p.createBastion(ctx, wanted)
	case model.Deleting(current):
	case current.Status.FailureReason != "" || revision.Of(current.Spec.Blueprint).Whole != revision.Of(wanted.Spec.Blueprint).Whole:
		return model.False(v1.ReasonDeleting, "replacing Machine "+current.Name), kube.DeleteUnchanged(ctx, p.Client, current)
	case model.Condition(current.Status.Conditions, v1.ConditionReady).IsTrue():
		return model.True(v1.ReasonReady, ""), nil
	}
	return model.Trouble(current).Via(v1.KindMachine, current.Name).False(), nil
}

func (p *pass) createBastion(ctx context.Context, wanted *v1.Machine) (model.Verdict, error) {
	other, err := kube.Find[v1.Machine](ctx, p.Client, model.KeyOf(wanted))
	switch {
	case err != nil:
		return model.Verdict{}, err
	case other != nil && (!isBastion(other) || other.Spec.ClusterName != p.cluster.Name):
		p.wake = model.Earliest(p.wake, p.Clock.Now().Add(awaitAccount))
		return model.False(v1.ReasonInvalidConfiguration, "another Machine is named "+wanted.Name+"; delete it"), nil
	}
	if err := p.Client.Create(ctx, wanted); err != nil && !kube.NamespaceClosed(err) {
		return model.Verdict{}, err
	}
	return model.False(v1.ReasonCreating, "creating Machine "+wanted.Name), nil
}

func (p *pass) removeBastion(ctx context.Context, current *v1.Machine) (model.Verdict, error) {
	none := model.True(v1.ReasonNotRequired, "the cluster has no bastion")
	switch _, halted := p.halted(); {
	case p.cluster.Spec.Paused:
		return model.Verdict{}, nil
	case current != nil && model.Deleting(current):
		return model.Trouble(current).Via(v1.KindMachine, current.Name).False(), nil
	case current != nil:
		return model.False(v1.ReasonDeleting, "deleting Machine "+current.Name), kube.DeleteUnchanged(ctx, p.Client, current)
	case halted:
		return none, nil
	}
	progress, err := p.pursue(ctx, cloud.InfrastructureSpec{Part: cloud.PartBastion}, true)
	if progress.Round != nil && progress.Round.Failure.Permanent() {
		return progress.Cause(v1.ReasonDeleting).False(), err
	}
	p.status.BastionSecurityGroupID = ""
	return none, err
}
