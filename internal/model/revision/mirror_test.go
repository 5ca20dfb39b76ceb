package revision

import (
	"testing"

	v1 "drover.dev/drover/api/v1"
)

func TestSpellingOutTheDefaultMirrorReplacesNothing(t *testing.T) {
	for url, same := range map[v1.WebURL]bool{v1.KubernetesPackages + "/": true, "https://mirror.invalid": false} {
		mirrored := v1.Blueprint{Bootstrap: &v1.Bootstrap{Kubeadm: &v1.KubeadmBootstrap{PackageMirror: v1.PackageMirror{Kubernetes: url}}}}
		if got := Of(mirrored) == Of(v1.Blueprint{}); got != same {
			t.Errorf("%s: the same revision: %t, want %t", url, got, same)
		}
	}
}
