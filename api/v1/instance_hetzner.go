package v1

import (
	"fmt"
	"slices"
)

// HetznerID is the number by which Hetzner Cloud knows a resource.
//
// +kubebuilder:validation:Minimum=1
type HetznerID int64

// HetznerIDs is a short list of them.
//
// +kubebuilder:validation:MaxItems=16
type HetznerIDs []HetznerID

// HetznerInstance holds the settings that only Hetzner Cloud has.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.disablePublicIPv4) && self.disablePublicIPv4 && has(self.disablePublicIPv6) && self.disablePublicIPv6) || (has(self.networks) && size(self.networks) > 0)",message="is required for a server without a public address",fieldPath=".networks"
type HetznerInstance struct {
	// SSHKeyIDs are SSH keys stored in the project. Without one, Hetzner mails a root password for each server.
	// +optional
	SSHKeyIDs HetznerIDs `json:"sshKeyIDs,omitempty"`

	// Networks gives, for each location, the ids of the private networks to join.
	// +kubebuilder:validation:MaxProperties=32
	// +optional
	Networks map[string]HetznerIDs `json:"networks,omitempty"`

	// FirewallIDs are the firewalls to apply.
	// +optional
	FirewallIDs HetznerIDs `json:"firewallIDs,omitempty"`

	// PlacementGroupID is the placement group to join.
	// +optional
	PlacementGroupID HetznerID `json:"placementGroupID,omitempty"`

	// DisablePublicIPv4 leaves the server without a public IPv4 address.
	// +optional
	DisablePublicIPv4 bool `json:"disablePublicIPv4,omitempty"`

	// DisablePublicIPv6 leaves the server without a public IPv6 address.
	// +optional
	DisablePublicIPv6 bool `json:"disablePublicIPv6,omitempty"`
}

func (b *HetznerInstance) normalize() {
	slices.Sort(b.SSHKeyIDs)
	slices.Sort(b.FirewallIDs)
}

func (b *HetznerInstance) inZone(zone string) []string {
	if len(b.Networks[zone]) == 0 {
		return nil
	}
	return []string{fmt.Sprint(b.Networks[zone])}
}

func (b *HetznerInstance) dropZones() { b.Networks = nil }

func (*HetznerInstance) bareMetal() bool { return false }

func (b *HetznerInstance) groups() (ids []string) {
	for _, id := range b.FirewallIDs {
		ids = append(ids, fmt.Sprint(id))
	}
	return ids
}

func (b *HetznerInstance) dropGroups() { b.FirewallIDs = nil }
