package integration

import (
	"strings"
	"testing"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli"
	"drover.dev/drover/internal/cloud/aws/awssim"
	"drover.dev/drover/internal/cloud/simcore"
)

func TestHistoryTellsOfANightAfterItsEventsAndMachinesAreGone(t *testing.T) {
	w := newAWSWorld(t)
	w.up(3, withCapacity(v1.Spot))
	names := w.machineNames()
	gone := func(name string) {
		w.awaitSkipping(5*time.Second, name+" to be replaced", func() bool { return find[v1.Machine](w, name) == nil && w.poolIsReady(3) })
	}
	w.operate("", "reboot "+names[0], cli.ExitOK)
	w.awaitSkipping(5*time.Second, "the reboot", func() bool { return w.server(names[0]).Reboots == 1 })
	w.operate("", "replace "+names[1], cli.ExitOK)
	gone(names[1])
	w.cloud.Meddle(w.server(names[2]).ID, func(s *simcore.Server) { s.Notice = awssim.SpotNotice })
	gone(names[2])
	w.kubectl("", "patch", "dmd/pool", "--type=merge", "--field-manager=release-bot",
		`--patch={"metadata": {"annotations": {"kubernetes.io/change-cause": "the sale\u001b[2J"}}, "spec": {"replicas": 4}}`)
	w.awaitReady(4)
	w.scale(5)
	w.awaitReady(5)
	w.kubectl("", "delete", "events", "--all")
	w.restart()

	rest := w.operate("", "history --since 12h", cli.ExitOK)
	t.Log(rest)
	rest = strings.Join(strings.Fields(rest), " ")
	for _, want := range []string{
		"dmd/pool Edited applied", names[0] + " Created ScalingUp", names[0] + " Launched", names[0] + " Rebooted RebootRequested", names[1] + " Replaced ReplaceRequested",
		names[1] + " Deleted server i-", names[2] + " Replaced InstanceInterrupted", "replicas from 3 to 4; by release-bot: the sale",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found || strings.Contains(rest, "\x1b") {
			t.Fatalf("the history lacks %q at its place, or has a control character", want)
		}
	}
	equal(w, "a later edit has that cause too", strings.Contains(rest, "the sale"), false)
	equal(w, "another Machine in one's history", strings.Contains(w.operate("", "history "+names[1], cli.ExitOK, "Replaced"), names[2]), false)
	w.operate("", "why "+names[2], cli.ExitOK, "has been gone since", "for InstanceInterrupted")
	w.operate("", "why dma/pool-never", cli.ExitFailed, "no Machine pool-never")
	w.operate("", "history --since yesterday", cli.ExitUsage, `"yesterday"`, "12h")
	w.operate("", "history --since 2001-02-03", cli.ExitOK, "Launched")
	w.operate("", "history dmd/poool", cli.ExitOK, "no entry of any age is about poool")
	equal(w, "a repair or a request passes for a rollout", strings.Contains(w.operate("", "history", cli.ExitOK, "Replacing"), v1.ReasonRollingOut), false)

	w.kubectl("", "patch", "dmd/pool", "--type=merge", `--patch={"spec": {"template": {"spec": {"drainTimeout": "7m"}}}}`)
	w.await("the edit to be observed", func() bool { pool := w.pool(); return pool.Status.ObservedGeneration == pool.Generation })
	w.deletePool()
	w.restart()
	w.operate("", "history dmd/pool", cli.ExitOK, "template.spec.drainTimeout, in place", "the pool is gone")
	w.operate("", "why dmd/pool", cli.ExitFailed, "pool is gone", "drover history pool")
}
