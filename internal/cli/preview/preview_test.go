package preview

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/explain"
	"drover.dev/drover/internal/model"
)

var now = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

type scene struct {
	cluster  *v1.WorkloadCluster
	pool     *v1.MachineDeployment
	machines []*v1.Machine
}

// planFor returns the plan for an edit of a pool whose Machines are Ready, after prepare has had its way with them.
func planFor(size int32, prepare func(*scene), edit func(*v1.MachineDeploymentSpec)) *Plan {
	meta := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: "team", Name: name, UID: types.UID(name)}
	}
	blueprint := v1.Blueprint{AccountName: "cloud", Version: "v1.34.3", Instance: v1.Instance{Types: []string{"small"}, Zones: []string{"a", "b"}, Image: "old"}}
	s := &scene{cluster: &v1.WorkloadCluster{ObjectMeta: meta("home")}, pool: &v1.MachineDeployment{ObjectMeta: meta("pool")}}
	s.pool.Spec.PoolSpec = v1.PoolSpec{ClusterName: "home", Replicas: &size, Template: v1.MachineTemplate{Spec: v1.MachineTemplateSpec{Blueprint: blueprint}}}
	stored := []metav1.Object{s.cluster, s.pool, &v1.CloudAccount{ObjectMeta: meta("cloud")},
		&v1.MachineSet{ObjectMeta: meta("pool-1"), Spec: v1.MachineSetSpec{DeploymentName: "pool", PoolSpec: *s.pool.Spec.PoolSpec.DeepCopy()}}}
	for i := range size {
		m := &v1.Machine{ObjectMeta: meta(fmt.Sprint("m", i)), Spec: v1.MachineSpec{ClusterName: "home", SetName: "pool-1", DeploymentName: "pool"}}
		m.Labels = map[string]string{v1.LabelCluster: "home", v1.LabelSet: "pool-1", v1.LabelDeployment: "pool"}
		m.Annotations = map[string]string{v1.AnnotationApplied: "{}", v1.AnnotationMadeBy: "pool"}
		born := now.Add(time.Duration(i-size) * time.Hour)
		m.Spec.Blueprint, m.Status.FirstReady = blueprint, model.Time(born)
		m.Spec.Attempt = &v1.Attempt{Outcome: v1.OutcomeAccepted, Time: *model.MicroTime(born), Placement: v1.Placement{Type: "small", Zone: blueprint.Instance.Zones[i%2]}}
		model.SetCondition(&m.Status.Conditions, v1.ConditionReady, model.True(v1.ReasonReady, ""), 0, born)
		s.machines, stored = append(s.machines, m), append(stored, m)
	}
	if prepare != nil {
		prepare(s)
	}
	edited := s.pool.DeepCopy()
	edit(&edited.Spec)
	return Make(stored, []metav1.Object{edited}, now)
}

func newImage(spec *v1.MachineDeploymentSpec) { spec.Template.Spec.Instance.Image = "new" }

func TestPlans(t *testing.T) {
	for name, test := range map[string]struct {
		prepare func(*scene)
		edit    func(*v1.MachineDeploymentSpec)
		want    Tally
		words   string
	}{
		"an image": {edit: newImage, want: Tally{Replace: 3}, words: "1. create 1 Machine, then delete m0 (instance.image changed)"},
		"names to adopt, and an image": {
			edit: func(s *v1.MachineDeploymentSpec) {
				newImage(s)
				s.Replicas, s.Adopt = new(int32(5)), &v1.Adopt{NodeNames: []string{"old-1", "a-old"}}
			},
			want: Tally{Replace: 3, Adopt: 2}, words: "found: a-old, old-1",
		},
		"a name to adopt, and no room": {
			edit: func(s *v1.MachineDeploymentSpec) { s.Adopt = &v1.Adopt{NodeNames: []string{"old-1"}} },
			want: Tally{Adopt: 1}, words: "Blocked by UncountedMachines",
		},
		"a name that is refused": {
			prepare: func(s *scene) { s.pool.Status.RefusedNodes = []v1.RefusedNode{{Name: "typo", Message: "no such Node"}} },
			edit: func(s *v1.MachineDeploymentSpec) {
				s.Replicas, s.Adopt = new(int32(4)), &v1.Adopt{NodeNames: []string{"typo"}}
			},
			words: "Blocked by AdoptionRefused",
		},
		"a spelled-out default": {
			edit: func(s *v1.MachineDeploymentSpec) {
				s.Template.Spec.Instance.CapacityTypes = []v1.CapacityType{v1.OnDemand}
			},
			words: `capacityTypes: unset → ["OnDemand"]`,
		},
		"a zone": {
			edit: func(s *v1.MachineDeploymentSpec) { s.Template.Spec.Instance.Zones = []string{"a"} },
			want: Tally{Replace: 1}, words: "delete m1 (the template's instance.zones no longer lists b)",
		},
		"a label, and one fewer": {
			edit: func(s *v1.MachineDeploymentSpec) {
				s.Replicas, s.Template.Spec.NodeLabels = new(int32(2)), v1.Labels{"a": "b"}
			},
			want: Tally{Change: 2, Delete: 1}, words: "Change in place: m1, m2",
		},
		"a pause": {
			prepare: func(s *scene) { s.pool.Spec.Paused = true }, edit: newImage, want: Tally{Held: 3}, words: "Blocked by Paused",
		},
		"a closed window": {
			prepare: func(s *scene) { s.pool.Spec.MaintenanceWindows = []v1.Window{{Start: "22:00", Duration: "1h"}} },
			edit:    newImage, want: Tally{Held: 3}, words: "opens at 2026-01-02T22:00:00Z",
		},
		"a protected Machine": {
			prepare: func(s *scene) { model.Annotate(s.machines[1], v1.AnnotationDoNotDisrupt, "true") },
			edit:    newImage, want: Tally{Replace: 2, Held: 1}, words: "Blocked by Protected: Machine m1",
		},
		"an unreachable cluster": {
			prepare: func(s *scene) {
				model.SetCondition(&s.cluster.Status.Conditions, v1.ConditionReachable, model.False(v1.ReasonDNSFailed, "no such host"), 0, now)
			},
			edit: newImage, want: Tally{Held: 3}, words: "Blocked by ClusterUnreachable",
		},
		"a drain that holds the surge": {
			prepare: func(s *scene) {
				s.pool.Spec.Replicas, s.machines[2].DeletionTimestamp = new(int32(2)), model.Time(now)
				model.SetCondition(&s.machines[2].Status.Conditions, v1.ConditionReady, model.False(v1.ReasonDrainBlocked, "a budget"), 0, now)
			},
			edit: newImage, want: Tally{Held: 2}, words: "maxSurge 1 and maxUnavailable 0 leave no room because of Machine m2: a budget",
		},
		"a kubelet that is too new": {
			prepare: func(s *scene) { s.cluster.Status.Version = "v1.34.3" },
			edit:    func(s *v1.MachineDeploymentSpec) { s.Template.Spec.Version = "v1.35.0" },
			want:    Tally{Create: 1, Held: 3}, words: "Blocked by VersionSkew: version: kubelet v1.35.0 is newer",
		},
		"one that is too old": {
			prepare: func(s *scene) { s.cluster.Status.Version = "v1.34.3" },
			edit:    func(s *v1.MachineDeploymentSpec) { s.Template.Spec.Version = "v1.30.0" },
			want:    Tally{Replace: 3}, words: "more than 3 minor versions older",
		},
		"a restart outside the cluster's window": {
			prepare: func(s *scene) { s.cluster.Spec.MaintenanceWindows = []v1.Window{{Start: "22:00", Duration: "1h"}} },
			edit:    func(s *v1.MachineDeploymentSpec) { s.RestartAfter = model.Time(now) },
			want:    Tally{Held: 3}, words: "Blocked by OutsideWindow",
		},
		"a replace behind a blocked drain": {
			prepare: func(s *scene) {
				s.pool.Spec.Replicas, s.machines[2].DeletionTimestamp = new(int32(2)), model.Time(now)
				model.SetCondition(&s.machines[2].Status.Conditions, v1.ConditionReady, model.False(v1.ReasonDrainBlocked, "a budget"), 0, now)
				model.Annotate(s.machines[0], v1.AnnotationReplaceMachine, "true")
			},
			edit: func(*v1.MachineDeploymentSpec) {}, want: Tally{Held: 1}, words: "Blocked by DrainBlocked",
		},
		"a cluster at its maxDisrupted": {
			prepare: func(s *scene) {
				s.cluster.Spec.MaxDisrupted, s.pool.Spec.Replicas, s.machines[2].Spec.DeploymentName = new(intstr.FromInt32(1)), new(int32(2)), "other"
				model.SetCondition(&s.machines[2].Status.Conditions, v1.ConditionReady, model.False(v1.ReasonNodeNotReady, ""), 0, now)
			},
			edit: newImage, want: Tally{Create: 1, Held: 2}, words: "Blocked by DisruptionLimit",
		},
		"an untagged server": {
			prepare: func(s *scene) { s.machines[0].Status.Instance.Untagged = true },
			edit:    newImage, want: Tally{Replace: 3}, words: "m0 (instance.image changed; the deletion will wait",
		},
		"a misspelt account": {
			edit: func(s *v1.MachineDeploymentSpec) { s.Template.Spec.AccountName = "clod" },
			want: Tally{Replace: 3}, words: "CloudAccount clod is neither in namespace team nor in these files",
		},
	} {
		plan := planFor(3, test.prepare, test.edit)
		if text := plan.Text(explain.View{}); plan.Total != test.want || !strings.Contains(text, test.words) {
			t.Errorf("%s: want %+v and %q, got:\n%s", name, test.want, test.words, text)
		}
	}
}

func TestALongRolloutIsCondensed(t *testing.T) {
	plan := planFor(1000, nil, newImage)
	steps, text := plan.Objects[0].Machines.Steps, plan.Text(explain.View{})
	if plan.Total != (Tally{Replace: 1000}) || len(steps) > 200 || !steps[len(steps)-1].Condensed || strings.Count(text, "\n") > 15 {
		t.Errorf("%d steps:\n%s", len(steps), text)
	}
}

func TestAMachineWithoutAPoolIsPaidFor(t *testing.T) {
	lone := &v1.Machine{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "lone"}}
	lone.Spec.Blueprint = v1.Blueprint{AccountName: "cloud", Instance: v1.Instance{Types: []string{"small"}, Zones: []string{"a"}}}
	want := Purchase{model.Key{Namespace: "team", Name: "cloud"}, v1.Placement{Type: "small", Zone: "a", CapacityType: v1.OnDemand}, 1}
	if got := Make(nil, []metav1.Object{lone}, now).Purchases; len(got) != 1 || got[0] != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
