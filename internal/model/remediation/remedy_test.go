package remediation

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// pool returns one pool in one zone, with a letter for each Node: Ready, Not ready or Silent.
func pool(nodes string) []*target {
	builtIn := &policy{}
	var targets []*target
	for i, letter := range nodes {
		machine := &v1.Machine{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("m", i)}}
		machine.Spec.SetName, machine.Spec.ProviderID = "pool", "lab://1"
		machine.Spec.Attempt = &v1.Attempt{Outcome: v1.OutcomeAccepted}
		machine.Status.FirstReady = model.Time(noon.Add(-time.Hour))
		model.SetCondition(&machine.Status.Conditions, v1.ConditionInstanceReady, model.True(v1.ReasonRunning, ""), 1, noon)
		m := &target{machine: machine, policy: builtIn, reboots: new(1)}
		m.setNode(letter)
		targets = append(targets, m)
	}
	return targets
}

func (t *target) setNode(letter rune) {
	status := map[rune]corev1.ConditionStatus{'R': corev1.ConditionTrue, 'N': corev1.ConditionFalse, 'S': corev1.ConditionUnknown}[letter]
	t.node = &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: status}}}}
}

// run makes a pass each second, and returns what was done to the first target and when.
func run(targets []*target, from, to time.Duration) (steps []string) {
	for at := from; at < to; at += time.Second {
		for _, t := range targets {
			t.symptom, t.brake = symptom{}, model.Cause{}
		}
		remedies, _ := decide(targets, noon.Add(at))
		before, after := model.Either(targets[0].machine.Status.Repair, &v1.Repair{}), model.Either(remedies[0].Record, &v1.Repair{})
		switch {
		case after.Asked != nil:
			steps = append(steps, fmt.Sprint("reboot at ", at))
		case before.Fence == nil && after.Fence != nil:
			steps = append(steps, fmt.Sprint("fence at ", at))
		case before.Replace == nil && after.Replace != nil:
			steps = append(steps, fmt.Sprint("replace at ", at))
		case before.HeldBy != after.HeldBy && after.HeldBy != "":
			steps = append(steps, after.HeldBy)
		}
		for i, t := range targets {
			// The Machine's controller makes the call.
			if t.machine.Status.Repair = remedies[i].Record; remedies[i].Record != nil && remedies[i].Record.Asked != nil {
				record := remedies[i].Record
				record.Asked, record.Rebooted, record.Since = nil, record.Asked, record.Asked
			}
		}
	}
	return steps
}

func TestBrakes(t *testing.T) {
	const repaired = "[reboot at 5m1s replace at 10m2s]"
	for nodes, want := range map[string]string{
		"N": repaired, "S": repaired, "NR": repaired, "SR": repaired, "NNR": repaired, "SSRR": repaired, "NNNNRRRRRR": repaired,
		"NN": "[TooManyUnhealthy]", "NNN": "[TooManyUnhealthy]", "NNNNNRRRRR": "[TooManyUnhealthy]",
		"SS": "[ZoneSilent]", "SSR": "[ZoneSilent]", "NSSSR": "[ZoneSilent]",
	} {
		if got := fmt.Sprint(run(pool(nodes), 0, time.Hour)); got != want {
			t.Errorf("%s: got %s, want %s", nodes, got, want)
		}
	}
}

func TestTimerStartsOverWhenABrakeLifts(t *testing.T) {
	for brake, apply := range map[string]func([]*target, bool){
		"the zone": func(targets []*target, on bool) {
			targets[1].setNode(map[bool]rune{true: 'S', false: 'R'}[on])
		},
		"the cluster": func(targets []*target, on bool) {
			targets[0].unknown = map[bool]model.Cause{true: {Reason: v1.ReasonClusterUnreachable}}[on]
		},
	} {
		targets := pool("SRR")
		run(targets, 0, 4*time.Minute)
		apply(targets, true)
		if steps := run(targets, 4*time.Minute, time.Hour); len(steps) != 1 {
			t.Errorf("%s: got %v, want only the hold", brake, steps)
		}
		apply(targets, false)
		if got, want := fmt.Sprint(run(targets, time.Hour, 66*time.Minute)), "[reboot at 1h5m1s]"; got != want {
			t.Errorf("%s: got %s, want %s", brake, got, want)
		}
	}
}

func TestRebootIsTriedAgainOnlyAfterTheCooldown(t *testing.T) {
	for relapse, want := range map[time.Duration]string{30 * time.Minute: "[replace at 35m1s]", 2 * time.Hour: "[reboot at 2h5m1s]"} {
		targets := pool("NRR")
		run(targets, 0, 6*time.Minute)
		targets[0].setNode('R')
		run(targets, 6*time.Minute, relapse)
		targets[0].setNode('N')
		if got := fmt.Sprint(run(targets, relapse, relapse+6*time.Minute)); got != want {
			t.Errorf("sick again at %s: got %s, want %s", relapse, got, want)
		}
	}
}

func TestTheTimerRunsFromTheFirstSymptom(t *testing.T) {
	targets, steps := pool("NRR"), []string{}
	for at := time.Duration(0); at < 6*time.Minute; at += 6 * time.Second {
		targets[0].setNode(rune("NS"[at/(6*time.Second)%2]))
		targets[0].node.Status.Conditions[0].LastTransitionTime = *model.Time(noon.Add(at))
		steps = append(steps, run(targets, at, at+6*time.Second)...)
	}
	if got := fmt.Sprint(steps); got != "[reboot at 5m1s]" {
		t.Errorf("got %s", got)
	}
}

func TestWhenADeletedMachineMayBeFenced(t *testing.T) {
	for rule, test := range map[string]struct {
		nodes  string
		policy v1.MachineHealthCheckSpec
		want   string
	}{
		"after the timeout":           {"SRR", v1.MachineHealthCheckSpec{}, "[fence at 5m1s]"},
		"not while its Node answers":  {"NRR", v1.MachineHealthCheckSpec{}, "[]"},
		"not in a silent zone":        {"SSR", v1.MachineHealthCheckSpec{}, "[ZoneSilent]"},
		"not beside many sick":        {"SNN", v1.MachineHealthCheckSpec{}, "[TooManyUnhealthy]"},
		"not if the policy only says": {"SRR", v1.MachineHealthCheckSpec{Actions: []v1.RepairAction{v1.ActionReport}}, "[]"},
	} {
		targets := pool(test.nodes)
		targets[0].machine.DeletionTimestamp, targets[0].policy.MachineHealthCheckSpec = model.Time(noon), test.policy
		if got := fmt.Sprint(run(targets, 0, time.Hour)); got != test.want {
			t.Errorf("%s: got %s, want %s", rule, got, test.want)
		}
	}
}
