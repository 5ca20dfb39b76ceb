package machine

import (
	"context"
	"time"

	"k8s.io/client-go/kubernetes"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/bootstrap"
	"drover.dev/drover/internal/runtime/workload"
)

func (p *pass) token(ctx context.Context) (bootstrap.Token, bool, error) {
	secret, err := p.Secrets.Get(ctx, bootstrap.KeySecret(p.cluster))
	if err != nil || secret == nil || len(secret.Data[bootstrap.KeyField]) < bootstrap.KeySize {
		return bootstrap.Token{}, false, err
	}
	return bootstrap.DeriveToken(secret.Data[bootstrap.KeyField], string(p.machine.Spec.ID)), true, nil
}

// tokenWanted reports whether a server may be about to join with the Machine's token, and until when at most.
func (p *pass) tokenWanted() (bool, time.Time) {
	attempt := p.machine.Spec.Attempt
	if attempt == nil || !p.machine.Launched() || model.Deleting(p.machine) || p.status.FailureReason != "" || p.status.NodeRef != nil {
		return false, time.Time{}
	}
	deadline := attempt.Time.Add(bootstrap.TokenDeadline)
	return p.now.Before(deadline), deadline
}

// keepToken keeps the join token published while it is wanted, and revokes it afterwards.
func (p *pass) keepToken(ctx context.Context) error {
	if !p.machine.Spec.Bootstrap.UsesToken() || !p.state.Reachable() || p.paused() {
		return nil
	}
	wanted, deadline := p.tokenWanted()
	if !wanted {
		// A crash can come between publishing and noting it, so the end of the wait revokes in any case.
		was := p.machine.Status
		ended := (was.NodeRef == nil && p.status.NodeRef != nil) || was.FailureReason != p.status.FailureReason
		if ended && p.status.TokenExpires == nil {
			p.status.TokenExpires = model.Time(p.now)
		}
		if p.status.TokenExpires != nil {
			p.revokeToken(ctx)
		}
		return nil
	}
	p.wakeAt(deadline)
	if expires := p.status.TokenExpires; expires != nil && p.now.Before(expires.Add(-bootstrap.RenewBefore)) {
		p.wakeAt(expires.Add(-bootstrap.RenewBefore))
		return nil
	}
	token, found, err := p.token(ctx)
	if found {
		p.publishToken(ctx, token)
	}
	return err
}

func (p *pass) publishToken(ctx context.Context, token bootstrap.Token) {
	expires := model.Time(p.now.Add(bootstrap.TokenLife))
	published, cause := p.inCluster(ctx, func(ctx context.Context, api kubernetes.Interface) error {
		return workload.PublishToken(ctx, api, token.Secret(p.machine, expires.Time))
	})
	switch {
	case published:
		p.status.TokenExpires, p.bootstrap = expires, model.True(v1.ReasonReady, "")
		p.wakeAt(expires.Add(-bootstrap.RenewBefore))
	case !cause.None():
		p.bootstrap = cause.False()
	}
}

func (p *pass) revokeToken(ctx context.Context) (bool, model.Cause) {
	revoked, cause := p.inCluster(ctx, func(ctx context.Context, api kubernetes.Interface) error {
		return workload.RevokeToken(ctx, api, string(p.machine.Spec.ID))
	})
	if revoked {
		p.status.TokenExpires = nil
	}
	return revoked, cause
}
