package cloud

import (
	"slices"
	"strings"
	"testing"
)

// Instances keep their tags for life, so this format can never change.
func TestTagFormat(t *testing.T) {
	owner := Owner{Cluster: "c1", Pool: PoolID("c1", "MachineDeployment", "pool"), Machine: "m1", Attempt: "a1"}
	want := []string{"drover-attempt:a1", "drover-cluster:c1", "drover-machine:m1", "drover-pool:cab0d66dad70ee0d", "plain", "team:web"}
	if got := owner.FlatTags(map[string]string{"team": "web", "plain": ""}); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzUserTagsNeverShadowOurs(f *testing.F) {
	for _, key := range []string{"drover-machine", "Drover-Machine", " drover-pool", "drover-machine:x", "drover", ""} {
		f.Add(key, "theirs")
	}
	f.Fuzz(func(t *testing.T, key, value string) {
		owner, user := Owner{Cluster: "c", Machine: "m", Attempt: "a"}, map[string]string{key: value}
		if flat, keyed := OwnerOfFlat(owner.FlatTags(user)), OwnerOf(owner.Tags(user)); flat != owner || keyed != owner {
			t.Errorf("read back as %+v and %+v", flat, keyed)
		}
	})
}

func TestContradictoryTagsNameNoOwner(t *testing.T) {
	if owner := OwnerOfFlat([]string{"drover-machine:a", "drover-machine:b", "drover-cluster:c"}); owner != (Owner{}) {
		t.Errorf("got %+v", owner)
	}
}

func FuzzNormalizeProviderID(f *testing.F) {
	for _, id := range []string{"vultr://AB-12", "aws:///us-east-1a/i-1", "openstack://region/ab/", "", "://", "no-scheme", "a://b /"} {
		f.Add(id)
	}
	f.Fuzz(func(t *testing.T, id string) {
		if once := NormalizeProviderID(id); NormalizeProviderID(once) != once {
			t.Errorf("%q becomes %q, and then %q", id, once, NormalizeProviderID(once))
		}
	})
}

func TestProviderIDsAreTheSameOnlyForOneInstance(t *testing.T) {
	const uuid = "0b6b6f4e-52f4-4d7c-9a53-7d0c1f3a9e11"
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"aws:///eu-west-1a/i-0abc", "aws:///i-0abc", true},
		{"openstack://RegionOne/" + uuid, "openstack:///" + strings.ToUpper(uuid), true},
		{"hcloud://42", "hcloud:///42/", true},
		{"metal3://rack-a/host-1/worker", "metal3://rack-b/host-1/worker", false},
		{"metal3://rack/host-1/worker", "metal3://rack/host-2/worker", false},
		{"metal3://rack-a/worker", "metal3://rack-b/worker", false},
		{"hcloud://42", "digitalocean://42", false},
	} {
		if same := NormalizeProviderID(c.a) == NormalizeProviderID(c.b); same != c.same {
			t.Errorf("%s and %s: got %t", c.a, c.b, same)
		}
	}
}
