package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/revision"
)

var scheme = Scheme()

// KindSecret is the kind of Secrets.
const KindSecret = "Secret"

// The verbs of writes, as messages spell them.
const (
	Create      = "create"
	Edit        = "edit"
	Delete      = "delete"
	WriteStatus = "write the status of"
)

// refusal is the error of a write that waits in a line.
type refusal struct {
	model.Cause
	// unsure is true if the write may have landed all the same.
	unsure bool
	// lasting is false for the first few of the server's errors, which may pass by themselves.
	lasting bool
}

func (r *refusal) Error() string { return r.Message }

// IsRefusal reports whether a write waits in a line. Its object gets another pass when it may go.
func IsRefusal(err error) bool {
	_, is := errors.AsType[*refusal](err)
	return is
}

// IgnoreRefusal is for a pass that can go on without the write, and whose status shows Loop.Refusal.
func IgnoreRefusal(err error) error {
	if IsRefusal(err) {
		return nil
	}
	return err
}

func refusalLasts(err error) bool {
	refused, is := errors.AsType[*refusal](err)
	return is && refused.lasting
}

// MayHaveLanded reports whether a write that failed may have had its effect.
func MayHaveLanded(err error) bool {
	if refused, is := errors.AsType[*refusal](err); is {
		return refused.unsure
	}
	return !apierrors.IsConflict(err)
}

// Waits puts a write in line, and reports whether it would fail without a request.
func (r *Refusals) Waits(ctx context.Context, verb string, object client.Object) bool {
	p, s, name := place(ctx, verb, object)
	_, err := r.admit(p, s, name)
	return err != nil
}

// CreateIntact creates a Machine or a MachineSet, and takes it for a refusal if admission changes what it stands for.
// The first one is stored all the same, and then has a UID. Probes store nothing.
func (r *Refusals) CreateIntact(ctx context.Context, object client.Object) error {
	create := func(stored client.Object, options ...client.CreateOption) error {
		sent := stored.DeepCopyObject()
		if err := r.env.Client.(pacedClient).Client.Create(ctx, stored, options...); err != nil {
			return err
		}
		if field := revision.Altered(sent, stored); field != "" {
			return apierrors.NewBadRequest("admission changes its " + field + ", so that it would be replaced at once; make that change in the template, or exempt it from the webhook")
		}
		return nil
	}
	return r.write(ctx, Create, object, func(probe bool) error {
		if probe {
			if err := create(object.DeepCopyObject().(client.Object), client.DryRunAll); err != nil {
				return err
			}
		}
		return create(object)
	})
}

func (r *Refusals) write(ctx context.Context, verb string, object client.Object, send func(probe bool) error) error {
	p, s, name := place(ctx, verb, object)
	if p == nil {
		return send(false)
	}
	probe, err := r.admit(p, s, name)
	if err != nil {
		return err
	}
	var status apierrors.APIStatus
	switch err = send(probe); {
	case err == nil && r.worked(s, name):
		r.wake(ctx, p, s)
	case errors.As(err, &status) && !outdated(err) && !apierrors.IsUnauthorized(err) && !NamespaceClosed(err):
		why := &refusal{unsure: status.Status().Code >= http.StatusInternalServerError, Cause: model.Cause{
			Reason: v1.ReasonWriteRefused, Message: fmt.Sprintf("cannot %s %s %s: %s", verb, s.kind, object.GetName(), sanitize.Message(err.Error())),
		}}
		if r.refused(p, s, name, why) {
			r.env.Warn(object, why.Reason, why.Message)
			r.wake(ctx, p, s)
		}
		return why
	}
	return err
}

// outdated reports whether a write failed because it was decided on an old view.
func outdated(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
}

// place returns a write's pass, which is nil outside one, its line, and its name there. A pass's creates are one write.
func place(ctx context.Context, verb string, object client.Object) (*pass, sort, string) {
	p, _ := ctx.Value(passKey{}).(*pass)
	if p == nil {
		return nil, sort{}, ""
	}
	kind := cmp.Or(object.GetObjectKind().GroupVersionKind().Kind, reflect.TypeOf(object).Elem().Name())
	s := sort{loop: p.loop, verb: verb, kind: kind, parent: cmp.Or(model.ParentOf(object), model.PoolRef{Kind: kind, Key: model.KeyOf(object)})}
	if verb == Create {
		return p, s, p.key.Name
	}
	return p, s, object.GetName()
}

// show writes a refusal that has ended a pass before its status.
func (l *Loop) show(ctx context.Context, key model.Key) error {
	env, cause := l.refusals.env, l.Refusal(key)
	empty, _ := scheme.New(v1.GroupVersion.WithKind(l.kind))
	object, known := empty.(client.Object)
	if !known || cause.None() {
		return nil
	}
	if err := env.Client.Get(ctx, key, object); err != nil {
		return client.IgnoreNotFound(err)
	}
	before := object.DeepCopyObject().(client.Object)
	if !model.ShowRefusal(object, cause, env.Clock.Now()) {
		return nil
	}
	return IgnoreRefusal(env.Client.Status().Patch(ctx, object, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})))
}

// pacedClient sends the writes that Drover makes through Refusals.
type pacedClient struct {
	client.Client
	refusals *Refusals
}

func (c pacedClient) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	return c.refusals.write(ctx, Create, object, func(bool) error { return c.Client.Create(ctx, object, options...) })
}

func (c pacedClient) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	return c.refusals.write(ctx, Edit, object, func(bool) error { return c.Client.Patch(ctx, object, patch, options...) })
}

func (c pacedClient) Delete(ctx context.Context, object client.Object, options ...client.DeleteOption) error {
	return c.refusals.write(ctx, Delete, object, func(bool) error { return c.Client.Delete(ctx, object, options...) })
}

func (c pacedClient) Status() client.SubResourceWriter {
	return pacedStatus{c.Client.Status(), c.refusals}
}

type pacedStatus struct {
	client.SubResourceWriter
	refusals *Refusals
}

func (w pacedStatus) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.SubResourcePatchOption) error {
	return w.refusals.write(ctx, WriteStatus, object, func(bool) error { return w.SubResourceWriter.Patch(ctx, object, patch, options...) })
}

func (w pacedStatus) Update(ctx context.Context, object client.Object, options ...client.SubResourceUpdateOption) error {
	return w.refusals.write(ctx, WriteStatus, object, func(bool) error { return w.SubResourceWriter.Update(ctx, object, options...) })
}
