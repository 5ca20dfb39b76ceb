package account

import (
	"context"
	"errors"
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/kube"
)

const rememberFor = 24 * time.Hour

// ErrFull means that the account can remember no more until some entries expire.
var ErrFull = errors.New("the CloudAccount's status already remembers as many instances as it can")

// RememberUnsettled notes on the account that a Machine's instance may still turn up.
func RememberUnsettled(ctx context.Context, env *kube.Env, object *v1.CloudAccount, machine *v1.Machine) error {
	attemptID := string(machine.Spec.Attempt.ID)
	if slices.ContainsFunc(object.Status.UnsettledCreates, func(c v1.UnsettledCreate) bool { return c.AttemptID == attemptID }) {
		return nil
	}
	if len(object.Status.UnsettledCreates) >= v1.MaxRemembered {
		return ErrFull
	}
	object = object.DeepCopy()
	return kube.PatchStatus(ctx, env.Client, object, func() {
		object.Status.UnsettledCreates = append(object.Status.UnsettledCreates, v1.UnsettledCreate{
			MachineName: machine.Name, MachineID: string(machine.Spec.ID), AttemptID: attemptID,
			Until: *model.Time(env.Clock.Now().Add(rememberFor)),
		})
	})
}

// RememberRetained notes on the account that an instance was let go with Drover's tags still on it.
func RememberRetained(ctx context.Context, env *kube.Env, object *v1.CloudAccount, instanceID string) error {
	if slices.Contains(object.Status.RetainedInstances, instanceID) {
		return nil
	}
	if len(object.Status.RetainedInstances) >= v1.MaxRemembered {
		return ErrFull
	}
	object = object.DeepCopy()
	return kube.PatchStatus(ctx, env.Client, object, func() {
		object.Status.RetainedInstances = append(object.Status.RetainedInstances, instanceID)
	})
}
