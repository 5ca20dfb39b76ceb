package model

import (
	"testing"

	v1 "drover.dev/drover/api/v1"
)

func TestVersions(t *testing.T) {
	for kubelet, want := range map[string]string{"v1.35.0": "ahead other", "1.34.3": "", "v1.34.3+k3s1": "", "v1.34.9": " other", "v1.31.0": " other", "v1.30.9": "behind other", "": ""} {
		got := ""
		if !KubeletAhead(kubelet, "v1.34.3").None() {
			got += "ahead"
		}
		if !KubeletBehind(kubelet, "v1.34.3").None() {
			got += "behind"
		}
		if OtherKubelet("v1.34.3", kubelet) != "" {
			got += " other"
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", kubelet, got, want)
		}
	}
}

func TestAMemberWithoutAMachineHoldsTheWorkersVersion(t *testing.T) {
	for machine, want := range map[string]string{"plane-2": "v1.35.0", "": "v1.34.3"} {
		var cluster v1.WorkloadCluster
		cluster.Status.ControlPlane = v1.ControlPlaneStatus{Version: "v1.35.0", Members: []v1.Member{{Machine: "plane-1"}, {Machine: machine}}}
		if got := APIVersion(&cluster, ClusterState{Version: "v1.34.3"}); got != want {
			t.Errorf("with the Machine %q: got %s, want %s", machine, got, want)
		}
	}
}
