//go:build e2e

package autoscaler

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"drover.dev/drover/internal/model"
	"drover.dev/drover/test/lab"
	"drover.dev/drover/test/lab/loopback"
)

const example = "../../../examples/cluster-autoscaler.yaml"

// hurried shortens the autoscaler's timers, and changes nothing else.
var hurried = []string{
	"--scan-interval=2s", "--max-node-provision-time=40s", "--scale-down-unneeded-time=10s", "--scale-down-unready-time=10s",
	"--scale-down-delay-after-add=0s", "--scale-down-delay-after-failure=0s", "--unremovable-node-recheck-timeout=2s",
}

// installExample applies the example, but for its Deployment, which it returns: no Node could run that.
func (w *world) installExample() (deployment appsv1.Deployment) {
	w.Helper()
	text, err := os.ReadFile(example)
	w.must(err)
	documents := strings.Split(string(text), "\n---\n")
	i := slices.IndexFunc(documents, func(document string) bool { return strings.Contains(document, "\nkind: Deployment\n") })
	w.must(yaml.UnmarshalStrict([]byte(documents[i]), &deployment))
	w.kubectl(strings.Join(slices.Delete(documents, i, i+1), "\n---\n"), "apply", "--filename=-")
	return deployment
}

// startAutoscaler runs the program with the example's flags, environment and service account, and waits for its first pass.
func (w *world) startAutoscaler(timers ...string) {
	w.Helper()
	pod := w.installExample().Spec.Template.Spec
	config, kubeconfig := rest.CopyConfig(w.plane.Admin), filepath.Join(w.plane.Dir, "autoscaler.kubeconfig")
	config.BearerToken = strings.TrimSpace(w.kubectl("", "create", "token", pod.ServiceAccountName))
	w.must(os.WriteFile(kubeconfig, lab.Kubeconfig(config), 0o600))
	container, environment := pod.Containers[0], []string{"-i"}
	for _, variable := range container.Env {
		environment = append(environment, variable.Name+"="+variable.Value)
	}
	outsideAPod := []string{autoscalerBinary, "--kubeconfig=" + kubeconfig, "--address=" + loopback.Address(), "--v=2"}
	var err error
	w.autoscaler, err = lab.StartProcess(filepath.Join(w.plane.Dir, "autoscaler.log"), "env",
		slices.Concat(environment, outsideAPod, container.Command[1:], container.Args, timers)...)
	w.must(err)
	w.Cleanup(w.autoscaler.Kill)
	w.await("the autoscaler's first pass", func() bool { return strings.Contains(w.autoscalerStatus(), "autoscalerStatus: Running") })
}

func (w *world) autoscalerStatus() string {
	status := &corev1.ConfigMap{ObjectMeta: named("cluster-autoscaler-status")}
	w.must(client.IgnoreNotFound(w.admin.Get(w.Context(), model.KeyOf(status), status)))
	return status.Data["status"]
}

// events counts the Events with that reason, about the objects whose names start so.
func (w *world) events(reason, prefix string) (count int) {
	w.Helper()
	var events corev1.EventList
	w.must(w.admin.List(w.Context(), &events, client.MatchingFields{"reason": reason}))
	for _, event := range events.Items {
		if strings.HasPrefix(event.InvolvedObject.Name, prefix) {
			count += max(int(event.Count), 1)
		}
	}
	return count
}
