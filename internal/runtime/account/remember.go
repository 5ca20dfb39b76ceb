package account

import (
	"context"
	"errors"
	"slices"
	"strings"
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

// RememberLetGo notes on the account, under one of the two annotations for that, instances that are let go
// with Drover's tags still on them.
func RememberLetGo(ctx context.Context, env *kube.Env, object *v1.CloudAccount, annotation string, instanceIDs ...string) error {
	// All of an object's annotations together may have 256 KiB.
	const longest = 96 << 10
	ids := append(strings.Fields(object.Annotations[annotation]), instanceIDs...)
	slices.Sort(ids)
	ids = slices.Compact(ids)
	if len(ids) > v1.MaxRemembered || len(strings.Join(ids, " ")) > longest {
		return ErrFull
	}
	object = object.DeepCopy()
	return kube.Patch(ctx, env.Client, object, func() { SetLetGo(object, annotation, ids) })
}

// SetLetGo replaces such a list.
func SetLetGo(object *v1.CloudAccount, annotation string, instanceIDs []string) {
	if delete(object.Annotations, annotation); len(instanceIDs) > 0 {
		model.Annotate(object, annotation, strings.Join(instanceIDs, " "))
	}
}
