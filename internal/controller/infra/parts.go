package infra

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/validation"
	"drover.dev/drover/internal/runtime/account"
	"drover.dev/drover/internal/runtime/kube"
)

// recheck is how often what is built is compared with the spec, to undo edits made in the cloud.
const recheck = 10 * time.Minute

// build keeps the network and the load balancer, and returns InfrastructureReady.
func (p *pass) build(ctx context.Context) (model.Verdict, error) {
	if verdict, halted := p.halted(); halted {
		return verdict, nil
	}
	network, err := p.pursue(ctx, cloud.InfrastructureSpec{Part: cloud.PartNetwork, BastionGroupID: p.status.BastionSecurityGroupID}, false)
	if err != nil {
		return model.Verdict{}, err
	}
	if network.Reached {
		built := network.Round.Known
		p.status.NetworkID, p.status.SubnetID, p.status.SecurityGroupIDs = built[cloud.BuiltNetwork], built[cloud.BuiltSubnet], strings.Fields(built[cloud.BuiltGroups])
	}
	verdict := judge(network, p.status.SubnetID != "")
	if p.wanted.LoadBalancer == nil || p.status.SubnetID == "" {
		return verdict, nil
	}
	addresses, invalid := members(p.wanted.LoadBalancer, p.machines)
	if invalid != nil {
		return model.False(v1.ReasonInvalidConfiguration, invalid.Error()), nil //nolint:nilerr // It is reported, not retried.
	}
	balancer, err := p.pursue(ctx, cloud.InfrastructureSpec{Part: cloud.PartLoadBalancer, SubnetID: p.status.SubnetID, Members: addresses}, false)
	if balancer.Round != nil && balancer.Round.Known[cloud.BuiltEndpoint] != "" {
		p.status.Endpoint = balancer.Round.Known[cloud.BuiltEndpoint]
	}
	if second := judge(balancer, p.status.Endpoint != ""); verdict.IsTrue() || (verdict.None() && second.IsFalse()) {
		verdict = second
	}
	return verdict, err
}

// judge says whether a part is ready. Once built, it stays so through updates and transient failures, for
// which the verdict is zero.
func judge(progress account.Progress, built bool) model.Verdict {
	switch round := progress.Round; {
	case progress.Reached:
		return model.True(v1.ReasonReady, "")
	case built && (round == nil || (len(round.Missing) == 0 && !round.Failure.Permanent())):
		return model.Verdict{}
	default:
		return progress.Cause(v1.ReasonBuilding).False()
	}
}

// members returns the addresses of the selected Machines that run and are not on their way out.
func members(balancer *v1.LoadBalancer, machines []v1.Machine) ([]string, error) {
	selector, err := validation.Selector("infrastructure.loadBalancer.selector", &balancer.Selector)
	if err != nil {
		return nil, err
	}
	var addresses []string
	for i := range machines {
		m := &machines[i]
		address := addressOf(m, corev1.NodeInternalIP)
		if address != "" && selector.Matches(labels.Set(m.Labels)) && !model.Deleting(m) && !isBastion(m) && m.Status.FailureReason == "" {
			addresses = append(addresses, address)
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses), nil
}

func addressOf(machine *v1.Machine, kind corev1.NodeAddressType) string {
	for _, address := range machine.Status.Addresses {
		if address.Type == kind && !strings.Contains(address.Address, ":") {
			return address.Address
		}
	}
	return ""
}

// remove takes the parts down in order, once no Machine needs them, and returns InfrastructureReady.
func (p *pass) remove(ctx context.Context) (model.Verdict, error) {
	removed := model.False(v1.ReasonRemoved, "all that Drover made for the cluster is deleted")
	verdict, halted := p.halted()
	switch {
	case halted && verdict.IsFalse():
		// Nothing was ever sent.
		return removed, nil
	case halted:
		return verdict, nil
	}
	// A delete cannot be undone, so a lagging cache must not decide it.
	if machines, err := kube.Machines(ctx, p.Live, kube.ByCluster, model.KeyOf(p.cluster)); err != nil || len(machines) > 0 {
		return model.Verdict{}, err
	}
	for _, part := range []cloud.Part{cloud.PartLoadBalancer, cloud.PartBastion, cloud.PartNetwork} {
		if part == cloud.PartLoadBalancer && p.wanted.LoadBalancer == nil {
			continue
		}
		if progress, err := p.pursue(ctx, cloud.InfrastructureSpec{Part: part}, true); !progress.Reached {
			return progress.Cause(v1.ReasonDeleting).False(), err
		}
	}
	p.status = v1.InfrastructureStatus{}
	return removed, nil
}

// pursue takes one part a step toward being built or removed. The parts share one record, in which each
// has the intents that start with its name.
func (p *pass) pursue(ctx context.Context, spec cloud.InfrastructureSpec, removing bool) (account.Progress, error) {
	loop, key, prefix := p.Loop, model.KeyOf(p.cluster), string(spec.Part)+"/"
	spec.Name, spec.ClusterID, spec.Wanted = p.cluster.Name, string(p.cluster.Spec.ID), p.wanted
	if spec.Part != cloud.PartBastion {
		spec.Wanted.Bastion = nil
	}
	step := p.builder.Build
	job := account.Job{
		Key: prefix + string(p.cluster.UID), Recheck: recheck, Removing: removing,
		Goal:   model.Digest(spec) + p.cluster.Annotations[v1.AnnotationRetry],
		Settle: p.account.Spec.CreateSettleTimeout.Or(account.DefaultSettleTimeout),
		Step:   func(round *cloud.Round) { step(round, spec) }, Done: func() { loop.Wake(key) },
	}
	if removing {
		step, job.Goal, job.Recheck = p.builder.Remove, "gone", 0
	}
	record := v1.Resources{Account: p.view.Identity, ClusterID: spec.ClusterID}
	if earlier := p.status.Resources; earlier != nil {
		for _, intent := range earlier.Unsettled {
			if name, own := strings.CutPrefix(intent.Name, prefix); own {
				job.Unsettled = append(job.Unsettled, v1.Intent{Name: name, Time: intent.Time})
			} else {
				record.Unsettled = append(record.Unsettled, intent)
			}
		}
	}
	job.Record = func(unsettled []v1.Intent) error {
		for _, intent := range unsettled {
			record.Unsettled = append(record.Unsettled, v1.Intent{Name: prefix + intent.Name, Time: intent.Time})
		}
		if err := kube.PatchStatus(ctx, p.Client, p.cluster, func() { p.cluster.Status.Infrastructure.Resources = record.DeepCopy() }); err != nil {
			return fmt.Errorf("recording the cluster's resources: %w", err)
		}
		p.status.Resources = &record
		return nil
	}
	progress, err := p.view.Pursue(job)
	p.wake = model.Earliest(p.wake, progress.Again)
	return progress, err
}
