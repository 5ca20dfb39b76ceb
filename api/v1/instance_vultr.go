package v1

import (
	"slices"
	"strings"
)

// VultrInstance holds the settings that only Vultr has.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.bareMetal) && self.bareMetal && has(self.firewallGroupID))",message="Vultr has no firewall groups for bare metal",fieldPath=".firewallGroupID"
type VultrInstance struct {
	// BareMetal orders a physical server. Types must then be bare-metal plans.
	// +optional
	BareMetal bool `json:"bareMetal,omitempty"`

	// SSHKeyIDs are SSH keys stored in the account.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	SSHKeyIDs []CloudName `json:"sshKeyIDs,omitempty"`

	// VPCs gives, for each region, the ids of the VPCs to attach.
	// +kubebuilder:validation:MaxProperties=32
	// +optional
	VPCs map[string]CloudNames `json:"vpcs,omitempty"`

	// FirewallGroupID is the firewall group to put the instance in.
	// +optional
	FirewallGroupID CloudName `json:"firewallGroupID,omitempty"`

	// EnableIPv6 gives the instance a public IPv6 address.
	// +optional
	EnableIPv6 bool `json:"enableIPv6,omitempty"`
}

// CloudNames is a short list of names or ids in a cloud.
//
// +kubebuilder:validation:MaxItems=16
type CloudNames []CloudName

func (b *VultrInstance) normalize() { slices.Sort(b.SSHKeyIDs) }

func (b *VultrInstance) inZone(zone string) []string { return b.VPCs[zone] }

func (b *VultrInstance) dropZones() { b.VPCs = nil }

func (b *VultrInstance) bareMetal() bool { return b.BareMetal }

func (b *VultrInstance) groups() []string { return strings.Fields(b.FirewallGroupID) }

func (b *VultrInstance) dropGroups() { b.FirewallGroupID = "" }
