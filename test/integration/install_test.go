package integration

import (
	"bytes"
	"maps"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"drover.dev/drover/deploy"
	"drover.dev/drover/internal/cli/manifest"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/test/lab"
)

func objectsByName(t *testing.T, text string) map[string]any {
	t.Helper()
	documents, problems := manifest.Parse("manifests", []byte(text))
	if len(problems) > 0 || len(documents) == 0 {
		t.Fatalf("%d objects: %v", len(documents), problems)
	}
	objects := map[string]any{}
	for _, document := range documents {
		objects[document.Namespace+"/"+document.String()] = document.Root.Value()
	}
	return objects
}

func outputOf(t *testing.T, program string, arguments ...string) string {
	t.Helper()
	var complaints bytes.Buffer
	command := exec.CommandContext(t.Context(), program, arguments...)
	command.Stderr = &complaints
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", program, arguments, err, &complaints)
	}
	return string(output)
}

func TestEveryWayToInstallYieldsTheSameObjects(t *testing.T) {
	t.Parallel()
	helm, err := lab.FindHelm(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	chart := func(flags ...string) string {
		return outputOf(t, helm, append([]string{"template", "drover", "../../deploy/chart", "--kube-version=1.31.0", "--set=createNamespace=true"}, flags...)...)
	}
	standard := mustRun(t, "", "install")
	for way, pair := range map[string][2]string{
		"kustomize": {standard, outputOf(t, plane.Programs["kubectl"], "kustomize", "../../deploy")},
		"Helm":      {standard, chart("--namespace=" + deploy.DefaultNamespace)},
		"Helm with settings": {
			mustRun(t, "", "install", "--namespace=123", "--image=example.com/drover:v1", "--watch-namespaces=a,123"),
			chart("--namespace=123", "--set=image=example.com/drover:v1", "--set-string=watchNamespaces={a,123}"),
		},
	} {
		want, got := objectsByName(t, pair[0]), objectsByName(t, pair[1])
		if len(got) != len(want) {
			t.Errorf("%s yields %v, and drover install %v", way, slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want)))
		}
		for name := range want {
			if !reflect.DeepEqual(got[name], want[name]) {
				t.Errorf("%s yields another %s:\n got %v\nwant %v", way, name, got[name], want[name])
			}
		}
	}
}

// The lab's control plane was set up with what drover install prints.
func TestInstalledPodIsAdmittedAsRestricted(t *testing.T) {
	t.Parallel()
	var deployment appsv1.Deployment
	if err := admin.Get(t.Context(), model.Key{Namespace: deploy.DefaultNamespace, Name: "drover"}, &deployment); err != nil {
		t.Fatal(err)
	}
	pod := &corev1.Pod{Spec: deployment.Spec.Template.Spec}
	pod.Namespace, pod.Name = deploy.DefaultNamespace, "drover"
	if err := admin.Create(t.Context(), pod.DeepCopy(), client.DryRunAll); err != nil {
		t.Error(err)
	}
	elsewhere := pod.DeepCopy()
	elsewhere.Namespace = "default"
	if err := admin.Create(t.Context(), elsewhere, client.DryRunAll); err == nil || !strings.Contains(err.Error(), "insufficient quota to match these scopes") {
		t.Errorf("a critical pod in a namespace without a quota: %v", err)
	}
	pod.Spec.SecurityContext.RunAsNonRoot = nil
	if err := admin.Create(t.Context(), pod, client.DryRunAll); err == nil || !strings.Contains(err.Error(), `PodSecurity "restricted`) {
		t.Errorf("a pod that may run as root: %v", err)
	}
}

func TestUninstallingKeepsWhatHoldsServers(t *testing.T) {
	t.Parallel()
	installed := mustRun(t, "", "install")
	uninstall := func(flags ...string) (string, error) {
		return plane.Kubectl(t.Context(), []byte(installed), append([]string{"delete", "--dry-run=server", "--output=name", "--filename=-"}, flags...)...)
	}
	const kept = 7 // The CRDs and the namespace.
	removed, err := uninstall("--selector=app.kubernetes.io/name=drover")
	if err != nil || len(strings.Fields(removed)) != len(objectsByName(t, installed))-kept || strings.Contains(removed, "customresourcedefinition") || strings.Contains(removed, "namespace/") {
		t.Errorf("the uninstall of the manual: %v\n%s", err, removed)
	}
	if refused, _ := uninstall(); strings.Count(refused, "would delete Drover's Machines") != kept {
		t.Errorf("deleting all the manifests:\n%s", refused)
	}
	// The refusals hold only while the guard is there.
	if lines := strings.Fields(removed); !strings.HasPrefix(lines[len(lines)-1], "validatingadmissionpolicybinding") {
		t.Errorf("the guard does not go last:\n%s", removed)
	}
}
