package revision

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
)

func TestProviderBlocksReplaceOnlyWhatTheyChange(t *testing.T) {
	of := func(instance v1.Instance) Fingerprint { return Of(v1.Blueprint{Instance: instance}) }
	for name, test := range map[string]struct{ spelledOut, withNetwork, changed v1.Instance }{
		"digitalocean": {
			v1.Instance{DigitalOcean: &v1.DigitalOceanInstance{}},
			v1.Instance{DigitalOcean: &v1.DigitalOceanInstance{VPCs: v1.ByZone{"b": "vpc"}}},
			v1.Instance{DigitalOcean: &v1.DigitalOceanInstance{Monitoring: true}},
		},
		"hetzner": {
			v1.Instance{Hetzner: &v1.HetznerInstance{FirewallIDs: v1.HetznerIDs{}}},
			v1.Instance{Hetzner: &v1.HetznerInstance{Networks: map[string]v1.HetznerIDs{"b": {1}}}},
			v1.Instance{Hetzner: &v1.HetznerInstance{PlacementGroupID: 1}},
		},
		"aws": {
			v1.Instance{AWS: &v1.AWSInstance{RootVolume: &v1.AWSRootVolume{}}},
			v1.Instance{AWS: &v1.AWSInstance{Subnets: v1.ByZone{"b": "subnet"}}},
			v1.Instance{AWS: &v1.AWSInstance{InstanceProfile: "nodes"}},
		},
		"libvirt": {
			spelledOut: v1.Instance{Libvirt: &v1.LibvirtInstance{StoragePool: "default", Network: "default"}},
			changed:    v1.Instance{Libvirt: &v1.LibvirtInstance{Network: "lan"}},
		},
		"metal3": {
			spelledOut: v1.Instance{Metal3: &v1.Metal3Instance{HostSelector: &metav1.LabelSelector{}}},
			changed:    v1.Instance{Metal3: &v1.Metal3Instance{ImageChecksum: "abc"}},
		},
	} {
		plain := of(v1.Instance{})
		if of(test.spelledOut) != plain {
			t.Errorf("%s: spelling out a default makes a revision", name)
		}
		if plain.ChangedField(of(test.withNetwork)) != "" || len(test.withNetwork.InZone("a")) > 0 {
			t.Errorf("%s: a network for another zone replaces Machines", name)
		}
		if len(test.withNetwork.Providers()) > 0 && len(test.withNetwork.InZone("b")) == 0 {
			t.Errorf("%s: a network for the Machine's own zone goes unnoticed", name)
		}
		if plain.ChangedField(of(test.changed)) != "instance" {
			t.Errorf("%s: a real change replaces nothing", name)
		}
	}
}
