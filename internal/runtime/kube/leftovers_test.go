package kube

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

func TestAFullListOfLeftoversIsReportedAndHoldsNoDeletion(t *testing.T) {
	cluster := &v1.WorkloadCluster{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "home"}}
	env := &Env{Client: fake.NewClientBuilder().WithScheme(Scheme()).WithObjects(cluster).WithStatusSubresource(cluster).Build()}
	for _, step := range []struct {
		count      int
		unrecorded string
	}{
		{v1.MaxRemembered, ""},
		{v1.MaxRemembered + 1, "WorkloadCluster home has 2000 leftovers already"},
	} {
		unrecorded, err := env.RecordLeftovers(t.Context(), cluster, make([]v1.Leftover, step.count))
		if unrecorded != step.unrecorded || err != nil {
			t.Fatalf("recording %d gives %q and %v, want %q", step.count, unrecorded, err, step.unrecorded)
		}
		if err := env.Client.Get(t.Context(), model.KeyOf(cluster), cluster); err != nil || len(cluster.Status.Leftovers) != v1.MaxRemembered {
			t.Fatalf("after recording %d, %d are stored (%v)", step.count, len(cluster.Status.Leftovers), err)
		}
	}
}
