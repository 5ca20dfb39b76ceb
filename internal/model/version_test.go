package model

import "testing"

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
