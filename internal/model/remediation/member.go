package remediation

import (
	"cmp"
	"slices"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

// member is what etcd says of a target in a control plane.
type member struct {
	symptom symptom
	// vital is true if etcd could not spare it for a reboot, so that only a successor can help.
	vital bool
	// awaitsNetwork is true if it has joined a cluster in which no member's Node is Ready yet, as before its add-ons.
	awaitsNetwork bool
}

// awaitsSurvey reports whether a restart has yet to read the member list, which must not restart the timers.
func (s *Snapshot) awaitsSurvey(m *v1.Machine) bool {
	return s.Plane != nil && m.IsMember() && !model.Unborn(s.Cluster) && s.Plane.Survey.Pending()
}

// addMembers tells the control plane's targets about their members. They share one reboot.
func (s *Snapshot) addMembers(targets []*target) {
	if s.Plane == nil {
		return
	} else if model.Unborn(s.Cluster) {
		s.holdUnborn(targets)
		return
	}
	// In one order, so that a pass over a stale view picks the same member to reboot.
	slices.SortFunc(targets, func(a, b *target) int { return cmp.Compare(a.machine.Name, b.machine.Name) })
	var networked time.Time
	reboots := new(1)
	for _, m := range s.Plane.Machines {
		if m.Status.FirstReady != nil {
			networked = model.Earliest(networked, m.Status.FirstReady.Time)
		}
		if s.Plane.JustRebooted(m) || (m.Status.Repair != nil && m.Status.Repair.Asked != nil && !model.Deleting(m)) {
			*reboots--
		}
	}
	for _, t := range targets {
		m := t.machine
		if !m.IsMember() {
			continue
		}
		t.unknown, t.reboots, t.watchedSince = cmp.Or(t.unknown, s.Plane.Unknown()), reboots, model.Latest(t.watchedSince, networked)
		t.member = &member{vital: !s.Plane.Vital(m).None(), symptom: symptom{timeout: s.Plane.Patience(m, t.policy.downTimeout())}}
		t.member.symptom.Cause, t.member.symptom.final = s.Plane.Sick(m)
		t.member.awaitsNetwork = networked.IsZero() && m.Status.NodeRef != nil && s.Plane.Cluster.Status.ControlPlane.Joining != m.Spec.ID
	}
}

// holdUnborn repairs no member while the cluster may exist, and its objects be older than it.
func (s *Snapshot) holdUnborn(targets []*target) {
	held := model.Condition(s.Cluster.Status.Conditions, v1.ConditionControlPlaneReady).Cause
	if held.Reason != v1.ReasonInitHeld {
		// The status may be older than this Drover.
		held = s.Plane.MayExist()
	}
	for _, t := range targets {
		if t.machine.IsMember() {
			t.watchedSince = model.Latest(t.watchedSince, s.Plane.Survey.Watched)
			if !held.None() {
				t.unknown = cmp.Or(t.unknown, held.Via(v1.KindWorkloadCluster, s.Name))
			}
		}
	}
}

func (t *target) awaitsNetwork() bool { return t.member != nil && t.member.awaitsNetwork }

// takesTurn reports whether a reboot must wait for others.
func (t *target) takesTurn() bool { return t.member != nil || model.NodeReady(t.node) }
