// Package revision decides which edits to a template replace Machines. It compares what templates mean,
// never a stored hash, so neither a spelled-out default nor a new version of Drover replaces anything.
package revision

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

// Normalize returns a blueprint with every default left out and every unordered list sorted.
func Normalize(blueprint v1.Blueprint) v1.Blueprint {
	b := *blueprint.DeepCopy()
	b.Version = strings.TrimPrefix(b.Version, "v")

	b.Instance.Normalize()
	if b.Bootstrap != nil && b.Bootstrap.Kubeadm != nil {
		normalizeKubeadm(b.Bootstrap.Kubeadm)
		b.Bootstrap.Kubeadm = nilIfEmpty(b.Bootstrap.Kubeadm)
	}
	b.Bootstrap = nilIfEmpty(b.Bootstrap)
	return b
}

func nilIfEmpty[T any](value *T) *T {
	if value != nil && equality.Semantic.DeepEqual(value, new(T)) {
		return nil
	}
	return value
}

// Fingerprint is what a blueprint means, in a form that is cheap to keep and compare.
type Fingerprint struct {
	// Whole tells revisions apart.
	Whole string
	// The parts leave out where an instance may be placed, which by itself outdates no Machine.
	account, version, instance, bootstrap string
	// updatable is the instance's tags and groups, which instance leaves out too.
	updatable string
}

// Of returns a blueprint's fingerprint.
func Of(blueprint v1.Blueprint) Fingerprint {
	b := Normalize(blueprint)
	whole := model.Digest(b)
	b.Instance.DropPlacements()
	updatable := model.Digest(v1.InstanceUpdate{Tags: &v1.TagUpdate{Wanted: b.Instance.Tags}, Groups: &v1.GroupUpdate{Wanted: b.Instance.Groups()}})
	b.Instance.DropUpdatable()
	return Fingerprint{
		Whole: whole, account: b.AccountName, version: b.Version, instance: model.Digest(b.Instance), bootstrap: model.Digest(b.Bootstrap), updatable: updatable,
	}
}

// Same reports whether two blueprints are one revision. Most that are, are identical, which spares the digests.
func Same(a, b v1.Blueprint) bool {
	return reflect.DeepEqual(a, b) || model.Digest(Normalize(a)) == model.Digest(Normalize(b))
}

// Replacing is a digest of the parts whose change replaces Machines. It only ever spares a Machine, so a later version
// may spell it differently.
func (f Fingerprint) Replacing() string {
	return model.Digest([]string{f.account, f.version, f.instance, f.bootstrap, f.updatable})
}

// ChangedField names a field whose difference replaces Machines, or returns "".
func (f Fingerprint) ChangedField(other Fingerprint) string {
	switch {
	case f.account != other.account:
		return "accountName"
	case f.version != other.version:
		return "version"
	case f.instance != other.instance, f.updatable != other.updatable:
		return "instance"
	case f.bootstrap != other.bootstrap:
		return "bootstrap"
	default:
		return ""
	}
}

// Target is what a pool wants its Machines to be.
type Target struct {
	Blueprint    v1.Blueprint
	Fingerprint  Fingerprint
	restartAfter time.Time
	maxAge       time.Duration
	// groups are the blueprint's.
	groups                []string
	inPlace, repairsDrift bool
}

// TargetOf returns the target of a pool that makes Machines from the blueprint.
func TargetOf(spec *v1.PoolSpec, blueprint v1.Blueprint) Target {
	return targetOf(spec, blueprint, Of(blueprint))
}

func targetOf(spec *v1.PoolSpec, blueprint v1.Blueprint, fingerprint Fingerprint) Target {
	target := Target{Blueprint: blueprint, Fingerprint: fingerprint, maxAge: spec.MaxAge.Or(0), groups: blueprint.Instance.Groups()}
	target.inPlace, target.repairsDrift = spec.InstanceUpdates == v1.UpdateInPlace, spec.OnDrift == v1.DriftRepair
	if spec.RestartAfter != nil {
		target.restartAfter = spec.RestartAfter.Time
	}
	return target
}

// Outdated says why a Machine with that fingerprint needs replacing. If it does not, it says when it will.
func (t Target) Outdated(machine *v1.Machine, has Fingerprint, now time.Time) (model.Cause, time.Time) {
	if adopted := machine.Spec.Adoption; adopted != nil && adopted.MadeFrom != "" && adopted.MadeFrom == t.Fingerprint.Replacing() {
		// It was taken back under an older template than its own, as from a backup.
		machine = machine.DeepCopy()
		machine.Spec.Blueprint, has = t.Blueprint, t.Fingerprint
	}
	if field := t.changedField(machine, has); field != "" {
		return model.Cause{Reason: v1.ReasonTemplateChanged, Message: "the template's " + field + " has changed"}, time.Time{}
	}
	attempt := machine.Spec.Attempt
	if !machine.Launched() || attempt == nil {
		if has.Whole != t.Fingerprint.Whole {
			return model.Cause{Reason: v1.ReasonTemplateChanged, Message: "the template's placements have changed, and there is no instance yet"}, time.Time{}
		}
		return model.Cause{}, time.Time{}
	}
	if cause := t.misplaced(machine, attempt.Placement); !cause.None() {
		return cause, time.Time{}
	}
	if cause := t.misaddressed(machine); !cause.None() {
		return cause, time.Time{}
	}
	if drift := Lasting(machine.Status.Instance.Drift); t.repairsDrift && len(drift) > 0 {
		return Drifted(drift), time.Time{}
	}
	// The attempt's time, unlike the object's, survives a restore.
	born := attempt.Time.Time
	if adopted := machine.Spec.Adoption; adopted != nil {
		born = adopted.Time.Time
	}
	var restart, expiry time.Time
	if born.Before(t.restartAfter) {
		if restart = t.restartAfter; !now.Before(restart) {
			return model.Cause{Reason: v1.ReasonRestartRequested, Message: "the instance was created before restartAfter"}, time.Time{}
		}
	}
	// One that has not served yet does not age, or a short maxAge would replace Machines faster than they boot.
	if t.maxAge > 0 && machine.Status.FirstReady != nil {
		if expiry = born.Add(t.maxAge); !now.Before(expiry) {
			return model.Cause{Reason: v1.ReasonMaxAgeReached, Message: fmt.Sprintf("the instance is older than maxAge (%s)", t.maxAge)}, time.Time{}
		}
	}
	return model.Cause{}, model.Earliest(restart, expiry)
}

func (t Target) misplaced(machine *v1.Machine, at v1.Placement) model.Cause {
	wanted := &t.Blueprint.Instance
	unlisted := func(field, value string) model.Cause {
		return model.Cause{Reason: v1.ReasonPlacementUnlisted, Message: fmt.Sprintf("the template's instance.%s no longer lists %s", field, value)}
	}
	capacity := cmp.Or(at.CapacityType, v1.OnDemand)
	switch has := &machine.Spec.Instance; {
	case machine.Spec.Adoption != nil && keepsAll(wanted.Types, has.Types) && keepsAll(wanted.Zones, has.Zones) && keepsAll(wanted.CapacityTypes, has.CapacityTypes) &&
		slices.Equal(wanted.InZone(at.Zone), has.InZone(at.Zone)):
		// It may never have been in a placement that the template lists.
		return model.Cause{}
	case !slices.Contains(wanted.Types, at.Type):
		return unlisted("types", at.Type)
	case len(wanted.Zones) > 0 && !slices.Contains(wanted.Zones, at.Zone):
		return unlisted("zones", at.Zone)
	case !slices.Contains(wanted.CapacityTypes, capacity) && (len(wanted.CapacityTypes) > 0 || capacity != v1.OnDemand):
		return unlisted("capacityTypes", string(capacity))
	case !slices.Equal(wanted.InZone(at.Zone), machine.Spec.Instance.InZone(at.Zone)):
		return model.Cause{Reason: v1.ReasonTemplateChanged, Message: "the template's networks for zone " + at.Zone + " have changed"}
	default:
		return model.Cause{}
	}
}

func (t Target) misaddressed(machine *v1.Machine) model.Cause {
	switch listed, address := t.Blueprint.Instance.Addresses, machine.Spec.Allocation.Address; {
	case address != "" && !slices.Contains(listed, address):
		return model.Cause{Reason: v1.ReasonPlacementUnlisted, Message: "the template's instance.addresses no longer lists " + address}
	// One that was adopted under a list stays, as it does in a zone that is not listed.
	case address == "" && len(listed) > 0 && (machine.Spec.Adoption == nil || len(machine.Spec.Instance.Addresses) == 0):
		return model.Cause{Reason: v1.ReasonTemplateChanged, Message: "the template lists instance.addresses, and the Machine was given none"}
	default:
		return model.Cause{}
	}
}

func keepsAll[T comparable](now, before []T) bool {
	return !slices.ContainsFunc(before, func(item T) bool { return !slices.Contains(now, item) })
}

// Compare is Outdated for one Machine alone. Most have the very blueprint, which spares the fingerprints.
func Compare(spec *v1.PoolSpec, blueprint v1.Blueprint, machine *v1.Machine, now time.Time) (model.Cause, time.Time) {
	if reflect.DeepEqual(blueprint, machine.Spec.Blueprint) {
		return targetOf(spec, blueprint, Fingerprint{}).Outdated(machine, Fingerprint{}, now)
	}
	return TargetOf(spec, blueprint).Outdated(machine, Of(machine.Spec.Blueprint), now)
}

// NewestFirst orders a deployment's sets by revision.
func NewestFirst(a, b *v1.MachineSet) int {
	return cmp.Or(cmp.Compare(Number(b), Number(a)), cmp.Compare(a.Name, b.Name))
}

// Number returns the number of a deployment's set.
func Number(set *v1.MachineSet) int {
	number, _ := strconv.Atoi(set.Annotations[v1.AnnotationRevision])
	return number
}
