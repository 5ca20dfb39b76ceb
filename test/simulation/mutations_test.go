package simulation

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var mutate = flag.Bool("mutate", false, "build a copy with each rule of the two protocols broken, and expect it to be caught")

// cut replaces text that occurs once in a file below internal.
type cut struct{ file, text, with string }

// breakages has one entry for each rule in docs/architecture.md, with a seed that catches it.
var breakages = []struct {
	rule string
	seed uint64
	cuts []cut
}{
	{"look before a create", 185, []cut{{"model/lifecycle/protocol.go", "found := s.tagged()\n\tfor _, instance := range found {", "var found []*cloud.Instance\n\tfor _, instance := range found {"}}},
	{"record the attempt before sending", 27, []cut{
		{"controller/machine/launch.go", "\tticket.Send(spec)\n", ""},
		{"controller/machine/launch.go", "= userData, prepared\n", "= userData, prepared\nticket.Send(spec)\n"},
	}},
	{"send once", 16, []cut{{"cloud/vultr/driver.go", "api.SetRetryLimit(0)", "api.SetRetryLimit(3)"}}},
	{"write conditionally", 15, []cut{{"runtime/kube/write.go", "client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})", "client.MergeFrom(before)"}}},
	{"bind only the attempt's own instance", 1, []cut{{"model/lifecycle/protocol.go", "return instance.Owner.Attempt == string(attempt.ID) }); i >= 0", "return true }); i >= 0"}}},
	{"act only under the attempt's account", 31, []cut{
		{"model/inventory/view.go", "return identity == v.Identity ||", "return true ||"},
		{"runtime/account/registry.go", "if len(strangers) > 0 {", "if false {"},
	}},
	{"only a refusal allows a new attempt", 33, []cut{{"model/lifecycle/protocol.go", "case sent.Failure.Refused:", "case true:"}}},
	{"not found is lag until the settle timeout", 3, []cut{{"model/lifecycle/protocol.go", "return s.everSeen() || !s.Now.Before(s.deadline())", "return true"}}},
	{"write Discarding before the delete", 99, []cut{{"model/lifecycle/protocol.go", "instance != nil && instance.State == cloud.Failed:\n",
		"instance != nil && instance.State == cloud.Failed:\nreturn Step{Destroy: []string{instance.ID}, FastPoll: true}\n"}}},
	{"replace an abandoned Machine", 33, []cut{{"model/lifecycle/protocol.go", `s.amend(v1.OutcomeAbandoned, ""`, `s.amend(v1.OutcomeRefused, ""`}}},
	{"remember an unsettled attempt", 33, []cut{{"controller/machine/deletion.go", "if d.Remember && s.Account != nil {", "if false {"}}},
	{"read the Machine before a delete", 372, []cut{
		{"controller/machine/instance.go", "kube.Find[v1.Machine](ctx, r.Live,", "kube.Find[v1.Machine](ctx, r.Client,"},
		{"controller/cloudaccount/sweep.go", "kube.Machines(ctx, r.Live, kube.ByID,", "kube.Machines(ctx, r.Client, kube.ByID,"},
	}},
	{"confirm a loss twice", 20, []cut{{"model/lifecycle/protocol.go", "case bound.Misses >= 2:\n", "case true:\n"}}},
	{"hold a copy", 14, []cut{{"controller/machine/observe.go", "if model.Stamped(m) {", "if true {"}}},
}

// lapses has an entry for each part of each rule of the destroy protocol, with the scenario that catches it.
var lapses = []struct {
	rule, scenario string
	cuts           []cut
}{
	{"current intent: the template counts", "TestSafeguardsCountPastAStaleCache", []cut{{"model/lifecycle/snapshot.go", "revision.Intended(s.Machine, s.Pool)", "revision.Intended(s.Machine, nil)"}}},
	{"current intent: read past the cache", "TestRetainDuringADrainLeavesTheNodeAsItWas", []cut{{"controller/machine/observe.go", "kube.PoolOf(ctx, r.Live,", "kube.PoolOf(ctx, r.Client,"}}},
	{"fresh evidence: off by a lookup", "TestAServerThatWasSeenStoppedIsStillDrained", []cut{{"model/destroy/evidence.go", "return e.SeemsOff() && isOff(", "return e.SeemsOff() || isOff("}}},
	{"fresh evidence: an overdue listing", "TestALongRetryAfterShowsAndHoldsRepair", []cut{{"runtime/account/health.go", "stallAfter = 45 * time.Second", "stallAfter = 45 * time.Hour"}}},
	{"two witnesses: a Ready Node", "TestAReadyNodeOutweighsTheCloud", []cut{{"model/destroy/evidence.go", "case e.ready():", "case false:"}}},
	{"two witnesses: no Node", "TestWithoutANodeGoneMustLast", []cut{{"model/destroy/evidence.go", "case len(e.Nodes) == 0:", "case false:"}}},
	{"two witnesses: most of an account", "TestAVanishedAccountIsTheCloudsFault", []cut{{"runtime/account/health.go", "return missing > 1 &&", "return missing > 99 &&"}}},
	{"ours alone: another Machine's", "TestPastedTagsCostNoServer", []cut{{"runtime/account/view.go", "seen.BoundTo = a.bindings()[instance.ID]", ""}}},
	{"ours alone: retained", "TestARetainedServerThatKeepsItsTagsSurvivesARestore", []cut{{"model/inventory/letgo.go", "strings.Fields(account.Annotations[v1.AnnotationRetainedInstances])", "[]string{}"}}},
	{"drain first: orphans", "TestAnOrphanIsDrainedAndItsNodeRemoved", []cut{{"runtime/stray/stray.go", "c.Drained = s.Seen.Delete.Worked ||", "c.Drained = true ||"}}},
	{"drain first: the live Node", "TestAKubeletThatRegistersAgainIsDrainedUnderItsNewName", []cut{{"model/lifecycle/link.go", "if rank > 0 && !model.NodeSilent(node) {", "if false {"}}},
	{"drain first: reboots", "TestRebootsAreDrainedOneAtATimeAndUncordoned", []cut{{"model/lifecycle/reboot.go", "p.Drained = reply.Done && seen.Pods.None();", "p.Drained = reply.Done;"}}},
	{"fence the silent: after the timeout", "TestADeletedMachineIsFencedOnlyAfterItsTimeout", []cut{{"model/remediation/remedy.go", "case record.Fence == nil && now.Before(due):", "case false:"}}},
	{"fence the silent: unless a brake holds", "TestASilentClusterIsNotFenced", []cut{{"model/remediation/remedy.go", "; !t.brake.None() {", "; !t.brake.None() && !model.Deleting(t.machine) {"}}},
	{"fence the silent: at all", "TestAHungNodeIsFencedAndReplaced", []cut{{"model/lifecycle/drain.go", "p.Fence = repair.Fence != nil;", "p.Fence = false;"}}},
}

// TestLapses checks that each lapse still applies. With -mutate it expects its scenario to fail in the broken copy.
func TestLapses(t *testing.T) {
	for _, lapse := range lapses {
		t.Run(lapse.rule, func(t *testing.T) {
			t.Parallel()
			if broken := overlay(t, lapse.cuts); *mutate {
				output, _ := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-ldflags=-s -w", "-overlay", broken, "-run", "^"+lapse.scenario+"$", ".").CombinedOutput()
				if !strings.Contains(string(output), "--- FAIL: "+lapse.scenario) {
					t.Errorf("not caught:\n%s", output)
				}
			}
		})
	}
}

// overlay writes the changed files to a scratch folder, and returns the file that has go build use them.
func overlay(t *testing.T, cuts []cut) string {
	t.Helper()
	scratch, replaced := t.TempDir(), map[string]string{}
	for _, c := range cuts {
		original, err := filepath.Abs(filepath.Join("../../internal", c.file))
		must(t, err)
		source := original
		if replaced[original] != "" {
			source = replaced[original]
		}
		text, err := os.ReadFile(source)
		must(t, err)
		if count := strings.Count(string(text), c.text); count != 1 {
			t.Fatalf("%s has %q %d times; bring the breakage up to date", c.file, c.text, count)
		}
		replaced[original] = filepath.Join(scratch, strings.ReplaceAll(c.file, "/", "-"))
		must(t, os.WriteFile(replaced[original], []byte(strings.Replace(string(text), c.text, c.with, 1)), 0o600))
	}
	encoded, err := json.Marshal(map[string]map[string]string{"Replace": replaced})
	must(t, err)
	path := filepath.Join(scratch, "overlay.json")
	must(t, os.WriteFile(path, encoded, 0o600))
	return path
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// TestBreakages checks that each breakage still applies, and that its seed passes without it. With -mutate it
// also builds the broken copy. Any change to the controllers can move the seed that catches one, so it
// searches on from the recorded seed, and says which one to record.
func TestBreakages(t *testing.T) {
	for _, breakage := range breakages {
		t.Run(breakage.rule, func(t *testing.T) {
			t.Parallel()
			broken, seed := overlay(t, breakage.cuts), breakage.seed
			if *mutate {
				output, _ := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-ldflags=-s -w", "-overlay", broken, "-cpu", "1", "-failfast", "-timeout", "1h",
					"-run", "TestPromisesHold", ".", "-first", fmt.Sprint(seed), "-seeds", "3000").CombinedOutput()
				caught := regexp.MustCompile(`seed (\d+) breaks .*`).FindSubmatch(output)
				if caught == nil {
					t.Fatalf("not caught:\n%s", output)
				}
				_, err := fmt.Sscan(string(caught[1]), &seed)
				must(t, err)
				t.Logf("%s (recorded: %d)", caught[0], breakage.seed)
			}
			if result := run(t, seed, false); result.violation != "" {
				report(t, seed, result)
			}
		})
	}
}
