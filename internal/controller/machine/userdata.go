package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/version"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/bootstrap"
)

// userData renders the user data for a placement, and sets BootstrapReady to whether it could.
func (p *pass) userData(ctx context.Context, placement v1.Placement) ([]byte, error) {
	m := p.machine
	input := bootstrap.Input{
		Name: m.Name, Pool: model.PoolOf(m).Name, Spec: m.Spec.MachineTemplateSpec, Placement: placement,
		ProviderIDPrefix: p.view.Driver.ProviderID("", placement.Zone), Traits: p.view.Driver.Traits(), CloudProvider: p.cluster.Spec.CloudProvider,
		Endpoint: cmp.Or(p.cluster.Spec.JoinEndpoint, p.state.Server), CA: p.state.JoinCA(p.cluster.Spec.JoinEndpoint),
	}
	cause, err := p.gatherInput(ctx, &input)
	if err != nil || !cause.None() {
		p.bootstrap = cause.False()
		return nil, err
	}
	data, invalid := bootstrap.Render(input)
	switch _, missing := errors.AsType[*bootstrap.MissingSecretError](invalid); {
	case missing:
		p.bootstrap = model.False(v1.ReasonSecretNotFound, invalid.Error()+" in namespace "+m.Namespace)
	case invalid != nil:
		p.bootstrap = model.False(v1.ReasonInvalidConfiguration, invalid.Error())
	default:
		p.bootstrap = model.True(v1.ReasonReady, "")
	}
	return data, nil
}

func (p *pass) gatherInput(ctx context.Context, input *bootstrap.Input) (model.Cause, error) {
	m := p.machine
	input.Secrets = bootstrap.Secrets{}
	for _, name := range m.Spec.Bootstrap.Secrets() {
		secret, err := p.Secrets.Get(ctx, model.Sibling(m, name))
		if err != nil {
			return model.Cause{}, err
		}
		if secret != nil {
			input.Secrets[name] = secret.Data
		}
	}
	if cause := skew(m.Spec.Version, cmp.Or(p.state.Version, p.cluster.Status.Version)); !cause.None() && m.Spec.Bootstrap.ExpectsNode() {
		return cause, nil
	}
	if !m.Spec.Bootstrap.UsesToken() {
		return model.Cause{}, nil
	}
	if len(input.CA) == 0 && !p.state.Reachable() {
		return p.state.Problem.Via(v1.KindWorkloadCluster, m.Spec.ClusterName), nil
	}
	token, found, err := p.token(ctx)
	if err != nil || !found {
		return model.Cause{Reason: v1.ReasonWaitingToCreate, Message: "waiting for the cluster's token key, Secret " + bootstrap.KeySecret(p.cluster).Name}, err
	}
	input.Token = token
	return model.Cause{}, nil
}

// skew holds back a kubelet of a newer minor version than the control plane. An unknown version holds nothing.
func skew(kubelet, controlPlane string) model.Cause {
	wanted, err := version.ParseMajorMinor(kubelet)
	if err != nil {
		return model.Cause{}
	}
	if running, err := version.ParseMajorMinor(controlPlane); err != nil || !wanted.GreaterThan(running) {
		return model.Cause{}
	}
	return model.Cause{Reason: v1.ReasonVersionSkew, Message: fmt.Sprintf(
		"version: kubelet %s is newer than the control plane, %s; upgrade the control plane first", kubelet, cloud.Clean(controlPlane))}
}
