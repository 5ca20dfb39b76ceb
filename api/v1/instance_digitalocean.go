package v1

import (
	"slices"
	"strings"
)

// DigitalOceanInstance holds the settings that only DigitalOcean has.
type DigitalOceanInstance struct {
	// SSHKeys are SSH keys stored in the account, by id or fingerprint.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	SSHKeys []CloudName `json:"sshKeys,omitempty"`

	// VPCs gives, for each region, the id of the VPC to join. Unset, it is the region's default VPC.
	// +kubebuilder:validation:MaxProperties=32
	// +optional
	VPCs ByZone `json:"vpcs,omitempty"`

	// EnableIPv6 gives the droplet a public IPv6 address.
	// +optional
	EnableIPv6 bool `json:"enableIPv6,omitempty"`

	// Monitoring installs DigitalOcean's metrics agent.
	// +optional
	Monitoring bool `json:"monitoring,omitempty"`
}

func (b *DigitalOceanInstance) normalize() { slices.Sort(b.SSHKeys) }

func (b *DigitalOceanInstance) inZone(zone string) []string { return strings.Fields(b.VPCs[zone]) }

func (b *DigitalOceanInstance) dropZones() { b.VPCs = nil }

func (*DigitalOceanInstance) bareMetal() bool { return false }
