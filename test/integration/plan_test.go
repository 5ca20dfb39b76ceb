package integration

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli"
	"drover.dev/drover/internal/cli/preview"
)

var (
	planEdits = flag.Int("plan-edits", 6, "how many random edits to hold plan to")
	planSeed  = flag.Uint64("plan-seed", 1, "seed of those edits")
)

// poolFile is a pool's manifest, with the fields that the edits change.
type poolFile struct {
	replicas, zones, image, label, strategy, paused string
}

func (f poolFile) String() string {
	return fmt.Sprintf(`apiVersion: drover.dev/v1
kind: MachineDeployment
metadata: {name: pool}
spec:
  clusterName: home
  %s
  %s
  %s
  template:
    spec:
      accountName: cloud
      version: v1.34.3
      %s
      instance:
        types: [vc2-2c-4gb]
        zones: [%s]
        image: %s
`, f.replicas, f.strategy, f.paused, f.label, f.zones, f.image)
}

// edit changes two fields. An empty value drops the field from the file.
func (f *poolFile) edit(random *rand.Rand) {
	fields := []struct {
		field  *string
		values []string
	}{
		{&f.replicas, []string{"replicas: 1", "replicas: 2", "replicas: 3", ""}},
		{&f.zones, []string{"ewr", "ord", "ewr, ord", "ord, ewr"}},
		{&f.image, []string{"2284", `"2284"`, "2136"}},
		{&f.label, []string{"", "nodeLabels: {tier: web}", "drainTimeout: 1m"}},
		{&f.strategy, []string{"", "strategy: {type: OnDelete}", "strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}", "strategy: {rollingUpdate: {maxSurge: 100%}}"}},
		{&f.paused, []string{"", "", "paused: true"}},
	}
	for _, i := range random.Perm(len(fields))[:2] {
		others := slices.DeleteFunc(fields[i].values, func(value string) bool { return value == *fields[i].field })
		*fields[i].field = others[random.IntN(len(others))]
	}
}

// applyAndSettle returns when the controller has done all that it will.
func (w *world) applyAndSettle(file poolFile, flags ...string) {
	w.Helper()
	w.kubectl(file.String(), append([]string{"apply", "-f", "-"}, flags...)...)
	w.await("the pool to settle", func() bool {
		w.catchUp(0)
		pool, machines := w.pool(), w.machines()
		settings := pool.Spec.Template.Spec.Settings
		return pool.Spec.Replicas != nil && w.poolIsReady(*pool.Spec.Replicas) && len(machines) == int(*pool.Spec.Replicas) &&
			!slices.ContainsFunc(machines, func(m v1.Machine) bool {
				return m.Spec.DrainTimeout != settings.DrainTimeout || len(m.Spec.NodeLabels) != len(settings.NodeLabels)
			})
	})
}

func TestThePlanIsWhatTheControllerThenDoes(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.createBase()
	random, file := rand.New(rand.NewPCG(*planSeed, 0)), poolFile{replicas: "replicas: 3", zones: "ewr, ord", image: "2284"}
	for round := range *planEdits + 1 {
		var flags []string
		if round > 0 {
			file.edit(random)
		}
		if round > *planEdits/2 {
			flags = []string{"--server-side", "--force-conflicts"}
		}
		before, created := w.machines(), len(w.cloud.Created())
		stored := find[v1.MachineDeployment](w, poolName)
		var plan preview.Plan
		w.must(json.Unmarshal([]byte(w.operate(file.String(), "plan -f - -o json", cli.ExitOK)), &plan))
		if after := find[v1.MachineDeployment](w, poolName); (after == nil) != (stored == nil) || after != nil && after.Generation != stored.Generation {
			t.Fatal("plan changed the pool")
		}
		w.applyAndSettle(file, flags...)
		w.operate(file.String(), "plan -f - --exit-code", cli.ExitOK, "unchanged", "0 to create, 0 to replace, 0 to change in place, 0 to delete")

		what, predicted := fmt.Sprintf("edit %d, to %q: ", round, []string{file.replicas, file.zones, file.image, file.label, file.strategy, file.paused}), plan.Objects[0].Machines
		t.Logf("%s%+v", what, predicted.Tally)
		var deleted, changed, planned []string
		for _, old := range before {
			if machine := find[v1.Machine](w, old.Name); machine == nil {
				deleted = append(deleted, old.Name)
			} else if machine.Generation != old.Generation {
				changed = append(changed, old.Name)
			}
		}
		for _, step := range predicted.Steps {
			// Within a step there is no order. A step's Machines go after those of the steps before it.
			for _, removal := range step.Delete {
				if len(planned) > 0 && len(step.Delete) == 1 && predicted.MaxSurge+predicted.MaxUnavailable == 1 && w.server(removal.Machine).Gone.Before(w.server(planned[0]).Gone) {
					t.Errorf("%s%s went before %s", what, removal.Machine, planned[0])
				}
				planned = slices.Insert(planned, 0, removal.Machine)
			}
		}
		sameNames(w, what+"deleted", deleted, planned)
		sameNames(w, what+"changed in place", changed, predicted.InPlace)
		equal(w, what+"created", len(w.cloud.Created())-created, predicted.Create+predicted.Replace)
		if status := w.pool().Status; file.paused == "" {
			equal(w, what+"held back", int(status.Replicas-status.UpToDateReplicas), predicted.Held)
		}
	}

	w.operate(strings.Replace(file.String(), "home", "away", 1), "plan -f -", cli.ExitFailed, "<stdin>:5: MachineDeployment/pool: spec.clusterName: ")
	stale := w.pool()
	stale.APIVersion, stale.Kind, stale.ResourceVersion, stale.ManagedFields = v1.GroupVersion.String(), v1.KindMachineDeployment, "1", nil
	saved, err := json.Marshal(stale)
	w.must(err)
	w.operate(string(saved), "plan -f -", cli.ExitFailed, "metadata.resourceVersion: is out of date")
	w.operate(file.String()+"---\n"+file.String(), "plan -f -", cli.ExitFailed, "is also defined at <stdin>:1")

	node, labels := w.machineNames()[0], map[string]string{"app": "db"}
	w.create(
		&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: w.namespace, Name: "db", Labels: labels},
			Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "db", Image: "db"}}},
		},
		&policyv1.PodDisruptionBudget{ObjectMeta: w.meta("db"), Spec: policyv1.PodDisruptionBudgetSpec{
			MinAvailable: new(intstr.FromInt32(1)), Selector: &metav1.LabelSelector{MatchLabels: labels},
		}},
	)
	file.replicas = "replicas: 0"
	w.operate(file.String(), "plan -f - --exit-code", cli.ExitUnsettled, "PodDisruptionBudget "+w.namespace+"/db allows no disruption now, and would hold the drain of "+node)
}
