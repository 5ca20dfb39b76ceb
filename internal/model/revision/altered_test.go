package revision

import (
	"strings"
	"testing"

	v1 "drover.dev/drover/api/v1"
)

func TestAlteredNamesTheField(t *testing.T) {
	for want, change := range map[string]func(*v1.Machine){
		"": func(m *v1.Machine) {
			m.Spec.Version, m.Spec.NodeLabels, m.Labels = "1.34.3", v1.Labels{"a": "b"}, v1.Labels{"a": "b"}
		},
		"spec.instance.tags": func(m *v1.Machine) { m.Spec.Instance.Tags = v1.Tags{"team": "a"} },
		"spec.version":       func(m *v1.Machine) { m.Spec.Version = "" },
		"spec.clusterName":   func(m *v1.Machine) { m.Spec.ClusterName = "other" },
	} {
		sent := &v1.Machine{}
		sent.Spec.Version = "v1.34.3"
		stored := sent.DeepCopy()
		if change(stored); !strings.HasPrefix(Altered(sent, stored), want) || (want == "") != (Altered(sent, stored) == "") {
			t.Errorf("got %q, want %q", Altered(sent, stored), want)
		}
	}
}
