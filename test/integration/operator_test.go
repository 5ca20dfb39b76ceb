package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli"
	"drover.dev/drover/internal/cli/explain"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/test/lab"
	"drover.dev/drover/test/lab/loopback"
)

// transcript is a command's output, which a test may read while the command runs.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(data)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

func (w *world) operateInto(ctx context.Context, out io.Writer, input, line string) int {
	words := slices.Concat([]string{"drover"}, strings.Fields(line), []string{"--kubeconfig", plane.Kubeconfig, "-n", w.namespace})
	return cli.Execute(ctx, words, strings.NewReader(input), out, out)
}

// operate runs one of the operator's commands in this process, and checks its exit code and some words of its output.
func (w *world) operate(input, line string, code int, words ...string) string {
	w.Helper()
	var out transcript
	if got := w.operateInto(w.ctx, &out, input, line); got != code {
		w.Fatalf("drover %s exited with %d, want %d:\n%s", line, got, code, &out)
	}
	for _, word := range words {
		if !strings.Contains(out.String(), word) {
			w.Errorf("drover %s lacks %q:\n%s", line, word, &out)
		}
	}
	return out.String()
}

// awaitOutput waits until a command prints all the words. A reason gives way to Creating for the length of each retry.
func (w *world) awaitOutput(line string, words ...string) {
	w.Helper()
	w.await(fmt.Sprintf("drover %s to print %q", line, words), func() bool {
		out := w.operate("", line, cli.ExitOK)
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(out, word) })
	})
}

func TestAnOperatorFindsAndUndoesABadEdit(t *testing.T) {
	t.Parallel()
	w := newWorldOn(t, awsCloud)
	w.operate("", "status --exit-code", cli.ExitUnsettled, "has none of Drover's objects")
	w.createBase()
	w.createPool(1)
	w.operate("", "why --exit-code", cli.ExitUnsettled, "WorkloadCluster home: NotObserved")

	var watched transcript
	watching, interrupt := context.WithCancel(w.ctx)
	ended := make(chan int, 1)
	go func() { ended <- w.operateInto(watching, &watched, "", "status --watch") }()
	w.start()
	w.operate("", "rollout status pool", cli.ExitOK, "[####################] 1/1 up to date and available: complete")
	first := w.machineNames()[0]
	w.await("the watch to show the end", func() bool {
		views := strings.Split(watched.String(), "NAME ")
		return strings.Contains(views[len(views)-1], first) && !strings.Contains(views[len(views)-1], "drover why")
	})
	interrupt()
	equal(w, "the exit code of an interrupted watch", <-ended, cli.ExitOK)
	w.operate("", "rollout undo pool", cli.ExitFailed, "no earlier revision")

	w.operate("", "rollout pause dmd/pool", cli.ExitOK, "paused")
	w.editPool(withImage(lab.BrokenImage))
	w.operate("", "rollout status pool", cli.ExitUnsettled, "the rollout is held")
	w.operate("", "rollout resume machinedeployments.drover.dev pool", cli.ExitOK, "resumed")
	var broken string
	w.await("the cause to reach the cluster", func() bool {
		for _, machine := range w.machines() {
			if says(ready(machine.Status.Conditions), v1.ReasonNodeNotJoined, "no Node has registered") {
				broken = machine.Name
			}
		}
		return broken != "" && strings.HasPrefix(get[v1.WorkloadCluster](w, clusterName).Status.Cause, v1.ReasonNodeNotJoined) &&
			ready(w.pool().Status.Conditions).Reason == v1.ReasonNodeNotJoined
	})
	w.cloud.Meddle(w.server(broken).ID, func(s *simcore.Server) {
		s.Console = "cloud-init[9]: drover: failed at containerd: E: no such package\r\n" + strings.Repeat("a host key\n", 40) + "cloud-init: \x1b]0;x\ano route to the mirror\n"
	})
	why := w.operate("", "why cluster/home", cli.ExitOK, "Machine "+broken+": NodeNotJoined", "Create 1, for", "no route to the mirror")
	equal(w, "the bootstrap's failure is named", strings.Contains(why, "The bootstrap failed at containerd: E: no such package\n"), true)
	equal(w, "control characters in the console log", strings.ContainsAny(why, "\x1b\a"), false)
	var status explain.Status
	w.must(json.Unmarshal([]byte(w.operate("", "status -o json --exit-code", cli.ExitUnsettled)), &status))
	equal(w, "the first Machine of the tree", status.Clusters[0].Children[0].Children[0].Name, broken)
	w.operate("", "rollout status pool --timeout 10ms", cli.ExitUnsettled, "0/1", "not complete after")
	w.operate("", "rollout history pool", cli.ExitOK, "2 (current)", "instance.image: ")
	w.operate("", "rollout undo pool --to-revision 7", cli.ExitFailed, "only 2, 1")
	w.operate("", "rollout undo pool", cli.ExitOK, "revision 1")
	w.operate("", "rollout status pool", cli.ExitOK)
	sameNames(w, "Machines after the undo", w.machineNames(), []string{first})

	w.operate("", "rollout restart pool", cli.ExitOK, "will replace its 1 Machine")
	w.operate("", "rollout status pool", cli.ExitOK)
	equal(w, "the old Machine is left after a restart", slices.Contains(w.machineNames(), first), false)
}

func TestAnOperatorReplacesAbandonsAndClearsUp(t *testing.T) {
	w := newWorld(t)
	w.up(1)
	first := w.machineNames()[0]
	w.operate("y\n", "abandon "+first, cli.ExitFailed, "is not being deleted")

	w.cloud.Set(func(d *simcore.Dials) { d.Quota = 1 })
	w.operate("", "replace "+first, cli.ExitOK, "successor first")
	w.awaitOutput("why pool", "QuotaExceeded", "drover retry dmd/pool -n "+w.namespace+" --kubeconfig ")
	w.cloud.Set(func(d *simcore.Dials) { d.Quota, d.Locked = 0, true })
	inputs := w.pool().Status.BackoffInputs
	w.operate("", "retry pool", cli.ExitOK)
	w.await("the backoff to start over", func() bool { return w.pool().Status.BackoffInputs != inputs })

	w.await("the deletion to be stuck", func() bool {
		return strings.Contains(ready(get[v1.Machine](w, first).Status.Conditions).Message, "refused to delete")
	})
	server := w.server(first).ID
	w.operate("", "abandon "+first, cli.ExitFailed, server, "left running and billed", "Node "+first+" is left", "pass --yes")
	w.operate("n\n", "abandon "+first, cli.ExitFailed, "nothing was done")
	equal(w, "abandoned without consent", model.Flagged(get[v1.Machine](w, first), v1.AnnotationAbandon), false)
	w.operate("y\n", "abandon dma/"+first, cli.ExitOK)
	w.await("the Machine to go", func() bool { return find[v1.Machine](w, first) == nil })

	w.cloud.Set(func(d *simcore.Dials) { d.Locked = false })
	stranger := w.server(first)
	stranger.ID, stranger.Name, stranger.Created = w.cloud.NewUUID(), "of-another-drover", stranger.Gone
	stranger.Owner.Cluster, stranger.Owner.Machine = "another", "another"
	stranger.Tags = stranger.Owner.FlatTags(nil)
	w.cloud.Plant(stranger)
	orphans := func(count int32) func() bool {
		return func() bool { return get[v1.CloudAccount](w, accountName).Status.OrphanCount == count }
	}
	w.awaitSkipping(31*time.Second, "the orphans", orphans(2))
	w.operate("", "orphans --delete --yes", cli.ExitFailed, server, "grace period", "none of them may be destroyed")
	w.operate("", "orphans --delete --force", cli.ExitFailed, "will be drained and destroyed", "these are Ready Nodes", "another Drover's", "Destroy 1 server")
	equal(w, "requests without consent", get[v1.CloudAccount](w, accountName).Annotations[v1.AnnotationDeleteOrphans], "")
	w.operate("yes\n", "orphans cloud --delete --force", cli.ExitOK)
	w.awaitSkipping(31*time.Second, "our orphan to go", func() bool { return !w.server(first).Gone.IsZero() && orphans(1)() })
	w.operate("", "orphans -o yaml", cli.ExitOK, "name: of-another-drover")
}

func TestCommandsSayInOneLineWhyTheClusterIsOfNoUse(t *testing.T) {
	t.Parallel()
	kubeconfig := func(content []byte) string {
		path := filepath.Join(t.TempDir(), "kubeconfig")
		if err := os.WriteFile(path, content, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	// An API server answers so for a group that it does not have.
	bare := httptest.NewServer(http.NotFoundHandler())
	defer bare.Close()
	stranger := lab.Stranger(plane.Admin)
	stranger.BearerToken = "expired"
	nobody := strings.Replace(string(lab.Kubeconfig(plane.Admin)), "  user:\n", "  user:\n    as: nobody\n", 1)

	const pool = "{apiVersion: drover.dev/v1, kind: WorkloadCluster, metadata: {name: home}, spec: {local: true}}"
	for advice, path := range map[string]string{
		"pass --kubeconfig":          kubeconfig(nil),
		"check that it is up":        kubeconfig(lab.Kubeconfig(&rest.Config{Host: "http://" + loopback.Address()})),
		"drover install --crds-only": kubeconfig(lab.Kubeconfig(&rest.Config{Host: bare.URL})),
		"log in again":               kubeconfig(lab.Kubeconfig(stranger)),
		"administrator":              kubeconfig([]byte(nobody)),
	} {
		for _, line := range []string{
			"status", "status --watch", "why", "why dwc/home", "plan -f -", "rollout status pool", "rollout history pool", "rollout pause pool",
			"rollout resume pool", "rollout restart pool", "rollout undo pool", "replace one", "retry pool", "orphans", "abandon one", "undelete dwc/home",
		} {
			var out, errOut strings.Builder
			code := cli.Execute(t.Context(), append(strings.Fields("drover "+line), "--kubeconfig", path), strings.NewReader(pool), &out, &errOut)
			if said := errOut.String(); code != cli.ExitNoCluster || out.Len() > 0 || strings.Count(said, "\n") != 1 || !strings.Contains(said, advice) {
				t.Errorf("drover %s: exit code %d and %q, want one line with %q", line, code, out.String()+said, advice)
			}
		}
	}
}

func TestCommandLines(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]struct {
		code  int
		words string
	}{
		"drover statsu":                          {cli.ExitUsage, "Did you mean this? status"},
		"drover status -o xml":                   {cli.ExitUsage, "use json or yaml"},
		"drover status -n No_Such":               {cli.ExitUsage, "not a namespace's name"},
		"drover why pod/x":                       {cli.ExitUsage, "dwc (WorkloadCluster)"},
		"drover why dma/\x1b[2J":                 {cli.ExitUsage, `"\x1b[2J" is not an object's name`},
		"drover replace a b":                     {cli.ExitUsage, "only one"},
		"drover rollout stop pool":               {cli.ExitUsage, "use status, history"},
		"drover plan":                            {cli.ExitUsage, "filename"},
		"/bin/kubectl-drover status --help":      {cli.ExitOK, "  kubectl drover status -A --watch"},
		"/bin/kubectl-drover rollout undo":       {cli.ExitUsage, "see kubectl drover rollout undo --help"},
		"/bin/kubectl_complete-drover rollout u": {cli.ExitOK, "undo\t"},
	} {
		var out strings.Builder
		if code := cli.Execute(t.Context(), strings.Fields(line), nil, &out, &out); code != want.code || !strings.Contains(out.String(), want.words) {
			t.Errorf("%q: exit code %d and %q, want %d and %q", line, code, &out, want.code, want.words)
		}
	}
}
