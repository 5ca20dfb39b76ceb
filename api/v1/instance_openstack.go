package v1

import (
	"fmt"
	"slices"
)

// OpenStackInstance holds the settings that only OpenStack has. Whatever it names is given by name or by id.
type OpenStackInstance struct {
	// Ports are the server's network interfaces, in order. Unset, it has one on the network of the
	// cluster's infrastructure, or else on the project's only network.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Ports []OpenStackPort `json:"ports,omitempty"`

	// SecurityGroups are for the ports that list none. Unset, they are those of the cluster's
	// infrastructure, or else the project's default group.
	// +listType=atomic
	// +optional
	SecurityGroups CloudNames `json:"securityGroups,omitempty"`

	// RootVolume boots the server from a new volume made from the image, not from the flavor's disk.
	// +optional
	RootVolume *OpenStackVolume `json:"rootVolume,omitempty"`

	// Volumes are further, empty volumes. They are deleted with the Machine.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	Volumes []OpenStackVolume `json:"volumes,omitempty"`

	// FloatingIP gives the first port a floating IP.
	// +optional
	FloatingIP *OpenStackFloatingIP `json:"floatingIP,omitempty"`

	// ServerGroup is an existing server group to schedule the server in.
	// +optional
	ServerGroup CloudName `json:"serverGroup,omitempty"`

	// KeyPair is the name of a key pair of the account's user.
	// +optional
	KeyPair CloudName `json:"keyPair,omitempty"`

	// ConfigDrive delivers the user data on a drive as well as through the metadata service.
	// +optional
	ConfigDrive bool `json:"configDrive,omitempty"`

	// Metadata is put on the server.
	// +kubebuilder:validation:MaxProperties=32
	// +optional
	Metadata Tags `json:"metadata,omitempty"`
}

// OpenStackPort is one network interface.
//
// +kubebuilder:validation:XValidation:rule="has(self.network) || has(self.subnet)",message="set network, subnet or both"
type OpenStackPort struct {
	// Network is the network to attach to. Unset, it is the subnet's.
	// +optional
	Network CloudName `json:"network,omitempty"`

	// Subnet is where the address comes from. Unset, Neutron chooses.
	// +optional
	Subnet CloudName `json:"subnet,omitempty"`

	// SecurityGroups replace the instance's on this port.
	// +listType=atomic
	// +optional
	SecurityGroups CloudNames `json:"securityGroups,omitempty"`

	// Zones limits the port to servers in these availability zones. Unset, every server has it.
	// +listType=atomic
	// +optional
	Zones CloudNames `json:"zones,omitempty"`
}

// In reports whether a server in the zone has the port.
func (p *OpenStackPort) In(zone string) bool {
	return len(p.Zones) == 0 || slices.Contains(p.Zones, zone)
}

// OpenStackVolume is a Cinder volume that is made and deleted with its Machine.
type OpenStackVolume struct {
	// SizeGiB is the volume's size.
	// +kubebuilder:validation:Minimum=1
	SizeGiB int32 `json:"sizeGiB"`

	// Type is the volume type. Unset, it is Cinder's default.
	// +optional
	Type CloudName `json:"type,omitempty"`

	// SameZone makes the volume in the Cinder zone that has the name of the server's zone.
	// +optional
	SameZone bool `json:"sameZone,omitempty"`
}

// OpenStackFloatingIP is a floating IP to allocate, or one to borrow.
//
// +kubebuilder:validation:XValidation:rule="has(self.network) != has(self.address)",message="set exactly one of network and address"
type OpenStackFloatingIP struct {
	// Network is the external network to allocate an address from. It is released with its owner.
	// +optional
	Network CloudName `json:"network,omitempty"`

	// Address is a floating IP that the project already has. It is never released, and never taken
	// from another port.
	// +kubebuilder:validation:Format=ipv4
	// +kubebuilder:validation:MaxLength=15
	// +optional
	Address string `json:"address,omitempty"`
}

func (b *OpenStackInstance) normalize() {
	slices.Sort(b.SecurityGroups)
	for _, port := range b.Ports {
		slices.Sort(port.SecurityGroups)
		slices.Sort(port.Zones)
	}
}

func (b *OpenStackInstance) inZone(zone string) []string {
	var ports []string
	for _, port := range b.Ports {
		if port.In(zone) {
			port.Zones, port.SecurityGroups = nil, slices.Sorted(slices.Values(port.SecurityGroups))
			ports = append(ports, fmt.Sprintf("%q", port))
		}
	}
	return ports
}

func (b *OpenStackInstance) dropZones() { b.Ports = nil }

func (*OpenStackInstance) bareMetal() bool { return false }

func (b *OpenStackInstance) groups() []string { return b.SecurityGroups }

func (b *OpenStackInstance) dropGroups() { b.SecurityGroups = nil }
