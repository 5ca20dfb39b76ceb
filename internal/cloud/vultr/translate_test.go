package vultr

import (
	"encoding/json"
	"strings"
	"testing"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
)

func TestCreateRequests(t *testing.T) {
	const snapshot = "0f5c1a52-5a3e-4b0e-9a53-1c2f6d7e8a90"
	for image, field := range map[v1.Image]string{
		"2284": `"os_id":2284`, "app:37": `"app_id":37`, "docker": `"image_id":"docker"`,
		snapshot: `"snapshot_id":"` + snapshot + `"`, "snapshot:old-style": `"snapshot_id":"old-style"`,
	} {
		spec := cloud.InstanceSpec{
			Name: "m", Owner: cloud.Owner{Machine: "id"}, Placement: v1.Placement{Type: "plan", Zone: "ord"}, UserData: []byte("hi"),
			Instance: v1.Instance{Image: image, Tags: v1.Tags{"team": "web"}, Vultr: &v1.VultrInstance{
				SSHKeyIDs: []string{"key"}, VPCs: map[string]v1.CloudNames{"ewr": {"east"}, "ord": {"middle"}}, FirewallGroupID: "wall", EnableIPv6: true,
			}},
		}
		both := []string{field, `"region":"ord"`, `"plan":"plan"`, `"label":"m"`, `"hostname":"m"`, `"user_data":"aGk="`,
			`"tags":["drover-machine:id","team:web"]`, `"sshkey_id":["key"]`, `"enable_ipv6":true`}
		wantFields(t, instanceRequest(spec), append(both, `"attach_vpc":["middle"]`, `"firewall_group_id":"wall"`))
		wantFields(t, bareMetalRequest(spec), both)
	}
}

func wantFields[T any](t *testing.T, request T, fields []string) {
	t.Helper()
	body, err := json.Marshal(request)
	if err != nil {
		t.Fatal(err)
	}
	for _, field := range fields {
		if !strings.Contains(string(body), field) {
			t.Errorf("%s lacks %s", body, field)
		}
	}
}

func TestState(t *testing.T) {
	for words, want := range map[[3]string]cloud.State{
		{"pending", "stopped", "none"}:             cloud.Starting,
		{"active", "stopped", "installingbooting"}: cloud.Starting,
		{"active", "running", "installingbooting"}: cloud.Running,
		{"active", "stopped", "ok"}:                cloud.Stopped,
		{"active", "", ""}:                         cloud.Running,
		{"suspended", "running", "ok"}:             cloud.Stopped,
		{"something new", "running", "ok"}:         cloud.Indeterminate,
	} {
		if got := state(words[0], words[1], words[2]); got != want {
			t.Errorf("%q: got %s, want %s", words, got, want)
		}
	}
}
