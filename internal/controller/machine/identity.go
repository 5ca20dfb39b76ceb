package machine

import (
	"context"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/kube"
)

// holdIfCopy stops a Machine that repeats another's id or attempt, as a copied manifest does. It touches
// nothing, and when it is deleted it just goes.
func (p *pass) holdIfCopy(ctx context.Context) (bool, error) {
	original, err := p.original(ctx)
	if err != nil || original == nil {
		return false, err
	}
	if model.Deleting(p.machine) {
		return true, kube.RemoveFinalizer(ctx, p.Client, p.machine)
	}
	name := "Machine " + original.Name
	if original.Namespace != p.machine.Namespace {
		name = "a Machine in another namespace"
	}
	p.obstacle = model.Cause{Reason: v1.ReasonDuplicateIdentity, Message: "this is a copy of " + name +
		"; delete it, which deletes nothing else, and apply it again without spec.id, spec.providerID and spec.attempt"}
	p.bootstrap, p.instance = p.obstacle.Unknown(), p.obstacle.False()
	p.wakeIn(time.Minute)
	return true, p.report(ctx)
}

func (p *pass) original(ctx context.Context) (*v1.Machine, error) {
	m := p.machine
	if model.Stamped(m) {
		return nil, nil
	}
	claims := [][2]string{{kube.ByID, string(m.Spec.ID)}}
	if attempt := m.Spec.Attempt; attempt != nil && attempt.ID != unknownAttempt {
		claims = append(claims, [2]string{kube.ByAttempt, string(attempt.ID)})
	}
	for _, claim := range claims {
		same, err := kube.Machines(ctx, p.Client, claim[0], model.Key{Name: claim[1]})
		if err != nil {
			return nil, err
		}
		for i := range same {
			if same[i].UID != m.UID && model.Outranks(&same[i], m) {
				return &same[i], nil
			}
		}
	}
	return nil, nil
}

// claim gives the Machine its finalizer, id, owner and stamp. A pool's Machines are born with them.
func (p *pass) claim(ctx context.Context) error {
	m := p.machine
	restored := model.MachineRestored(m, p.pool)
	adopt, err := p.adoptable(ctx)
	if err != nil {
		return err
	}
	return kube.Patch(ctx, p.Client, m, func() {
		model.AddFinalizer(m)
		if m.Spec.ID == "" {
			m.Spec.ID = v1.ID(p.Random.ID())
		}
		switch {
		case adopt:
			model.SetOwner(m, v1.KindMachineSet, p.set)
		case restored && (p.set == nil || !model.OwnedBy(m, v1.KindMachineSet, p.set)):
			// The garbage collector would delete the Machine through the stale reference.
			model.DropOwner(m, v1.KindMachineSet)
		}
		settled := m.Spec.ProviderID != "" || (m.Spec.Attempt != nil && m.Spec.Attempt.Outcome == v1.OutcomeAbandoned)
		if m.Annotations[v1.AnnotationUID] == "" || (restored && settled) {
			model.Stamp(m)
		}
	})
}

// adoptable reports whether the Machine should get a reference to its set. A set that is itself still restored
// may be garbage-collected at any moment, and would take the Machine and its instance along.
func (p *pass) adoptable(ctx context.Context) (bool, error) {
	set := p.set
	if set == nil || model.Deleting(set) || model.OwnedBy(p.machine, v1.KindMachineSet, set) || (set.Spec.DeploymentName != "" && model.Restored(set)) {
		return false, nil
	}
	return kube.CanAdopt(ctx, p.Live, set)
}
