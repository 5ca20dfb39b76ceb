package destroy

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/inventory"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// nodes returns a Node for each letter: Ready, Not ready or Silent.
func nodes(letters string) (all []*corev1.Node) {
	for _, letter := range letters {
		status := map[rune]corev1.ConditionStatus{'R': corev1.ConditionTrue, 'N': corev1.ConditionFalse, 'S': corev1.ConditionUnknown}[letter]
		all = append(all, &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: status}}}})
	}
	return all
}

func TestActsOnAServer(t *testing.T) {
	type given func(*Case)
	drained, overdue := func(c *Case) { c.Drained = true }, func(c *Case) { c.Overdue = true }
	listedOff := func(c *Case) { c.Server.Instance.State = cloud.Stopped }
	looked := func(ago time.Duration) given {
		return func(c *Case) { c.Server.Looked, c.Server.State = noon.Add(-ago), cloud.Stopped }
	}
	failing := func(reason string) given { return func(c *Case) { c.Health.Problem.Reason = reason } }
	joinedFor := func(id string) given {
		return func(c *Case) { c.MachineID, c.Nodes[0].Labels = "ours", map[string]string{v1.LabelMachineID: id} }
	}
	noPowerOff := func(class cloud.Class) given {
		return func(c *Case) { c.Server.PowerOff.Failure = &cloud.Error{Class: class, Refused: true} }
	}
	for rule, test := range map[string]struct {
		nodes   string
		given   []given
		allowed string
	}{
		"a serving one stays":                  {"R", nil, ""},
		"a drained one may go":                 {"R", []given{drained}, "delete reboot"},
		"only on current intent":               {"R", []given{drained, func(c *Case) { c.Current = false }}, ""},
		"and not past a hold":                  {"S", []given{drained, overdue, func(c *Case) { c.Held.Reason = v1.ReasonPaused }}, ""},
		"nor under other credentials":          {"S", []given{drained, overdue, func(c *Case) { c.Foreign = true }}, ""},
		"nor while listings fail":              {"S", []given{drained, overdue, failing(v1.ReasonCloudUnavailable)}, ""},
		"a 429 holds all but a drained delete": {"S", []given{drained, overdue, failing(v1.ReasonThrottled)}, "delete"},
		"another Machine's stays":              {"", []given{drained, func(c *Case) { c.Server.BoundTo = "other" }}, ""},
		"and so does a retained one":           {"", []given{drained, func(c *Case) { c.Retained = true }}, ""},
		"and one that joined for another":      {"R", []given{drained, joinedFor("other")}, ""},
		"but not for this Machine":             {"R", []given{drained, joinedFor("ours")}, "delete reboot"},
		"a silent one is waited for":           {"S", nil, ""},
		"until its timeout":                    {"S", []given{overdue}, "power-off reboot"},
		"unless another of its Nodes answers":  {"SN", []given{overdue}, ""},
		"deleting it is the last fence":        {"S", []given{overdue, noPowerOff(cloud.Invalid)}, "delete power-off reboot"},
		"but not for a passing refusal":        {"S", []given{overdue, noPowerOff(cloud.Unavailable)}, "power-off reboot"},
		"nor once its Node answers":            {"N", []given{overdue, noPowerOff(cloud.Invalid)}, ""},
		"a listing does not show it off":       {"S", []given{listedOff}, ""},
		"a lookup does":                        {"S", []given{listedOff, looked(time.Second)}, "delete"},
		"but not an old one":                   {"S", []given{listedOff, looked(freshFor)}, ""},
		"nor one from before the need":         {"S", []given{listedOff, looked(time.Second), func(c *Case) { c.Since = noon }}, ""},
		"nor against a Ready Node":             {"R", []given{listedOff, looked(time.Second)}, ""},
	} {
		var allowed []string
		for _, act := range []inventory.Operation{inventory.Delete, inventory.PowerOff, inventory.Reboot} {
			server := inventory.Observation{ID: "i", Listed: true, Instance: &cloud.Instance{State: cloud.Running}}
			c := Case{Act: act, Current: true, Identity: "ours", Evidence: Evidence{Now: noon, Server: server, Nodes: nodes(test.nodes)}}
			for _, apply := range test.given {
				apply(&c)
			}
			permit, missing := Check(c)
			if permit.Allows(act, "i", "ours", noon) {
				allowed = append(allowed, string(act))
			}
			lasts := permit.Allows(act, "i", "ours", noon.Add(permitLife))
			if (permit == Permit{}) == missing.None() || permit.Allows(act, "j", "ours", noon) || permit.Allows(act, "i", "theirs", noon) || (lasts && (act != inventory.Delete || !c.Drained)) {
				t.Errorf("%s: %s has the permit %+v, and lacks %+v", rule, act, permit, missing)
			}
		}
		if got := strings.Join(allowed, " "); got != test.allowed {
			t.Errorf("%s: allowed %q, want %q", rule, got, test.allowed)
		}
	}
}

func TestOnlyItsOwnNodeGoesWithAServer(t *testing.T) {
	for rule, test := range map[string]struct {
		change  func(*Case)
		allowed bool
	}{
		"its own":                {func(*Case) {}, true},
		"in another spelling":    {func(c *Case) { c.Node.Spec.ProviderID = "LAB:///one" }, true},
		"before the server":      {func(c *Case) { c.ServerGone = false }, false},
		"another server's":       {func(c *Case) { c.Node.Spec.ProviderID = "lab://two" }, false},
		"taken over by another":  {func(c *Case) { c.Node.Labels = map[string]string{v1.LabelMachineID: "other"} }, false},
		"linked to another name": {func(c *Case) { model.Annotate(c.Node, v1.AnnotationMachine, "other") }, false},
	} {
		c := Case{Act: DeleteNode, Node: &corev1.Node{}, ServerGone: true, MachineName: "one", MachineID: "id", ProviderID: "lab://one"}
		test.change(&c)
		permit, _ := Check(c)
		if _, allowed := permit.Node(); allowed != test.allowed {
			t.Errorf("%s: allowed is %t", rule, allowed)
		}
	}
}

func TestHowLongGoneMustLast(t *testing.T) {
	const never = time.Hour
	for rule, test := range map[string]struct {
		evidence Evidence
		want     time.Duration
	}{
		"a silent Node agrees":       {Evidence{Nodes: nodes("S")}, 0},
		"a Ready one does not":       {Evidence{Nodes: nodes("SR")}, never},
		"nor one that is NotReady":   {Evidence{Nodes: nodes("N")}, never},
		"one that never reported":    {Evidence{Nodes: []*corev1.Node{{}}}, 0},
		"no Node":                    {Evidence{}, 2 * time.Minute},
		"none to ask":                {Evidence{Unasked: true}, 2 * time.Minute},
		"most of an account, silent": {Evidence{Vanishing: true, Nodes: nodes("S")}, 2 * time.Minute},
		"without Nodes":              {Evidence{Vanishing: true}, 10 * time.Minute},
		"with none to ask":           {Evidence{Vanishing: true, Unasked: true}, never},
	} {
		e, lasted := test.evidence, time.Duration(0)
		for e.Server.MissingSince = noon; lasted < never; lasted += time.Second {
			e.Now = noon.Add(lasted)
			if why, _ := e.Doubt(); why == "" {
				break
			}
		}
		if lasted != test.want {
			t.Errorf("%s: gone after %s, want %s", rule, lasted, test.want)
		}
	}
}
