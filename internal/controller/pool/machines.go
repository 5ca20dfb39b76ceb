package pool

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/plan"
	"drover.dev/drover/internal/runtime/kube"
)

// batch is the most Machines that one pass creates, deletes or changes, which keeps passes short.
const batch = 50

// planLife is how long a plan's creates may still be sent. It is shorter than the lease: a leader that was frozen
// would ask for names that the next has since used and freed, and the API server would not refuse them.
const planLife = 10 * time.Second

// suffix spells a hash without vowels or look-alike digits, so that it forms no word.
func suffix(seed string, length int) string {
	const alphabet = "bcdfghjklmnpqrstvwxz2456789"
	sum := sha256.Sum256([]byte(seed))
	letters := make([]byte, length)
	for i := range letters {
		letters[i] = alphabet[int(sum[i])%len(alphabet)]
	}
	return string(letters)
}

// nameAt is the nth name in the pool's sequence. Controllers that disagree about who leads ask for the same
// names, so the API server refuses the second of each.
func (p *pass) nameAt(n int64) string {
	const suffixLength = 5
	return p.ref.Name + "-" + suffix(fmt.Sprint(p.pool.GetUID(), "/", n), suffixLength)
}

func (p *pass) machineNamed(name string) *v1.Machine {
	if i, found := slices.BinarySearchFunc(p.machines, &v1.Machine{ObjectMeta: metav1.ObjectMeta{Name: name}}, byName); found {
		return p.machines[i]
	}
	return nil
}

// advanceNames moves the counter past the names in use. It moves only once they are seen.
func (p *pass) advanceNames() {
	for n := p.status.NameCounter; n < p.status.NameCounter+batch; n++ {
		if p.machineNamed(p.nameAt(n)) != nil {
			p.status.NameCounter = n + 1
		}
	}
}

// removals are those of the plan's that this pass carries out.
func (p *pass) removals() []plan.Removal { return p.plan.Remove[:min(len(p.plan.Remove), batch)] }

func (p *pass) carryOut(ctx context.Context) error {
	for _, removal := range p.removals() {
		if err := p.remove(ctx, removal); err != nil {
			// The rest of the plan rested on a view that has just proved stale.
			return err
		}
	}
	wanted := min(p.plan.Create, batch)
	if wanted == 0 {
		return nil
	}
	var created []string
	defer func() {
		if len(created) > 0 {
			p.Announce(p.pool, "CreatedMachines", "Created "+model.Some(created))
		}
	}()
	for n := p.status.NameCounter; len(created) < wanted; n++ {
		if p.Clock.Since(p.now) > planLife {
			p.memory.compared = false
			p.wakeAt(p.now)
			return nil
		}
		machine := p.newMachine(p.nameAt(n))
		other, err := kube.Find[v1.Machine](ctx, p.Client, model.KeyOf(machine))
		if err != nil {
			return err
		}
		if other != nil && (model.PoolOf(other) != p.ref || p.machineNamed(other.Name) != nil) {
			continue
		}
		if err := p.Client.Create(ctx, machine); err != nil {
			// It may have been made all the same, by us or by another.
			p.memory.compared = false
			return p.refused(ctx, fmt.Errorf("creating Machine %s: %w", machine.Name, err))
		}
		p.memory.expect(machine, p.now)
		p.memory.refusal = model.Cause{}
		created = append(created, machine.Name)
	}
	return nil
}

// refused keeps for the status an error that trying again will not cure, such as a quota's or a webhook's.
func (p *pass) refused(ctx context.Context, err error) error {
	if (!apierrors.IsForbidden(err) && !apierrors.IsInvalid(err) && !apierrors.IsBadRequest(err)) || kube.NamespaceClosed(err) {
		return err
	}
	p.memory.refusal = model.Cause{Reason: v1.ReasonInvalidConfiguration, Message: err.Error()}
	p.summarize()
	if statusErr := p.saveStatus(ctx); statusErr != nil {
		return statusErr
	}
	return err
}

func (p *pass) newMachine(name string) *v1.Machine {
	spec := p.pool.PoolSpec()
	machine := &v1.Machine{
		ObjectMeta: metav1.ObjectMeta{Namespace: p.ref.Namespace, Name: name},
		Spec:       v1.MachineSpec{ClusterName: spec.ClusterName, SetName: p.current.Name, ID: v1.ID(p.Random.ID())},
	}
	machine.Spec.Blueprint = *p.target.Blueprint.DeepCopy()
	if p.ref.Kind == v1.KindMachineDeployment {
		machine.Spec.DeploymentName = p.ref.Name
	}
	inPlaceOf(&spec.Template).applyTo(machine)
	model.AddFinalizer(machine)
	model.SetOwner(machine, v1.KindMachineSet, p.current)
	model.Annotate(machine, v1.AnnotationUID, string(p.pool.GetUID()))
	return machine
}

// remove deletes a Machine, or sets it aside, on condition that it is as the plan saw it.
func (p *pass) remove(ctx context.Context, removal plan.Removal) error {
	machine := p.machineNamed(removal.Name).DeepCopy()
	if !removal.KeepUntil.IsZero() {
		until := model.Timestamp(removal.KeepUntil)
		if err := kube.Patch(ctx, p.Client, machine, func() { model.Annotate(machine, v1.AnnotationKeptUntil, until) }); err != nil {
			p.memory.compared = p.memory.compared && apierrors.IsConflict(err)
			return fmt.Errorf("keeping Machine %s: %w", machine.Name, err)
		}
		p.memory.expect(machine, p.now)
		p.Announce(p.pool, removal.Cause.Reason, fmt.Sprintf("Keeping %s for inspection until %s: %s", machine.Name, until, removal.Cause.Message))
		return nil
	}
	if err := kube.DeleteUnchanged(ctx, p.Client, machine); err != nil {
		// Short of a conflict, it may have been deleted all the same.
		p.memory.compared = p.memory.compared && apierrors.IsConflict(err)
		return fmt.Errorf("deleting Machine %s: %w", machine.Name, err)
	}
	p.memory.expectGone(machine, p.now)
	p.Announce(p.pool, removal.Cause.Reason, fmt.Sprintf("Deleting %s: %s", machine.Name, removal.Cause.Message))
	return nil
}
