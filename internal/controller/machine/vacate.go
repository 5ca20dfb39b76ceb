package machine

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/drain"
)

// vacate does what comes before an instance's deletion: pre-drain hooks, the drain, the wait for volumes
// and pre-terminate hooks. It returns what it waits for, or nothing.
func (p *pass) vacate(ctx context.Context, off bool) model.Cause {
	spec := p.machine.Spec
	if p.view.Bound.Delete.Worked {
		return model.Cause{}
	}
	if cause := hooks("preDrain", spec.LifecycleHooks.PreDrain); !cause.None() {
		return cause
	}
	if !off && p.mayHavePods() {
		if p.status.Deletion == nil {
			p.status.Deletion = &v1.Deletion{DrainStarted: model.Time(p.now)}
		}
		steps := p.status.Deletion
		cause := p.stage(ctx, "drainTimeout", spec.DrainTimeout, steps.DrainStarted, &steps.DrainEnded,
			func(ctx context.Context, api kubernetes.Interface) (model.Cause, error) {
				return drain.Step(ctx, api, p.node, p.now)
			})
		if cause.None() {
			cause = p.stage(ctx, "volumeDetachTimeout", p.volumeTimeout(), steps.DrainEnded, &steps.VolumesDetached,
				func(ctx context.Context, api kubernetes.Interface) (model.Cause, error) {
					cause, partial, err := drain.Volumes(ctx, api, p.node)
					if partial && err == nil && cause.None() {
						p.Warn(p.machine, v1.ReasonPermissionDenied, "Not waiting for detaches that have begun, as Drover may not list VolumeAttachments; apply drover install --workload again")
					}
					return cause, err
				})
		}
		if !cause.None() {
			return cause
		}
	}
	return hooks("preTerminate", spec.LifecycleHooks.PreTerminate)
}

// mayHavePods reports whether the Machine has a Node, or may have one in a cluster that cannot be asked.
func (p *pass) mayHavePods() bool {
	bootstrap := p.machine.Spec.Bootstrap
	switch {
	case !bootstrap.ExpectsNode(), p.cluster != nil && p.cluster.Spec.Gone:
		return false
	case p.state.Reachable():
		return p.node != nil
	default:
		// A token that was never published let nothing join.
		return p.status.NodeRef != nil || p.status.TokenExpires != nil || p.status.RestoredAt != nil || !bootstrap.UsesKubeadm()
	}
}

// volumeTimeout is volumeDetachTimeout, except that a drain that was skipped or timed out is not
// followed by an endless wait: the pods that it left will never let go of their volumes.
func (p *pass) volumeTimeout() v1.Duration {
	spec, steps := p.machine.Spec, p.status.Deletion
	if limit := spec.DrainTimeout.Or(-1); spec.VolumeDetachTimeout == "" && limit >= 0 && steps.DrainEnded.Sub(steps.DrainStarted.Time) >= limit.Truncate(time.Second) {
		return "0s"
	}
	return spec.VolumeDetachTimeout
}

// stage makes one step of a wait that began at started, and sets ended when it finishes or times out.
func (p *pass) stage(ctx context.Context, field string, timeout v1.Duration, started *metav1.Time, ended **metav1.Time,
	step func(context.Context, kubernetes.Interface) (model.Cause, error),
) model.Cause {
	if *ended != nil {
		return model.Cause{}
	}
	limit := "no " + field + " is set"
	if length := timeout.Or(-1); length >= 0 {
		deadline := started.Add(length)
		if !p.now.Before(deadline) {
			if length > 0 {
				p.Warn(p.machine, "TimedOut", fmt.Sprintf("Going on with the deletion, as %s (%s) has passed", field, timeout))
			}
			*ended = model.Time(p.now)
			return model.Cause{}
		}
		p.wakeAt(deadline)
		limit = field + " ends the wait at " + model.Timestamp(deadline)
	}
	cause := p.state.Unreachable(p.machine.Spec.ClusterName)
	cause.Message = "cannot drain the Node: " + cause.Message + "; if the cluster is gone for good, set its spec.gone"
	if p.state.Reachable() {
		stepped, failure := p.inCluster(ctx, func(ctx context.Context, api kubernetes.Interface) (err error) {
			cause, err = step(ctx, api)
			return err
		})
		switch {
		case stepped && cause.None():
			*ended = model.Time(p.now)
			return cause
		case stepped:
			// Pods are not watched. Look again soon at first, and less often as the wait drags on.
			p.wakeIn(min(max(p.now.Sub(started.Time)/4, soon), 2*later))
		case failure.None():
			// Keep the last word rather than flicker.
			if last := model.Condition(p.status.Conditions, v1.ConditionReady); p.status.Phase == v1.PhaseDeleting {
				return last.Cause
			}
			cause = model.Cause{Reason: v1.ReasonDraining, Message: "draining the Node"}
		default:
			cause = model.Cause{Reason: v1.ReasonDrainBlocked, Message: failure.Message}
		}
	}
	cause.Message += " (" + limit + ")"
	return cause
}

func hooks(field string, hooks []v1.Hook) model.Cause {
	if len(hooks) == 0 {
		return model.Cause{}
	}
	names := make([]string, len(hooks))
	for i, hook := range hooks {
		if names[i] = fmt.Sprintf("%q", hook.Name); hook.Owner != "" {
			names[i] += fmt.Sprintf(" (owned by %q)", hook.Owner)
		}
	}
	return model.Cause{Reason: v1.ReasonWaitingForHook, Message: fmt.Sprintf("waiting for these to be removed from spec.lifecycleHooks.%s: %s", field, model.Some(names))}
}
