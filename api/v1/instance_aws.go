package v1

import (
	"slices"
	"strings"
)

// AWSInstance holds the settings that only EC2 has.
type AWSInstance struct {
	// Subnets gives, for each availability zone, the id of the subnet to launch in. Unset, it is the
	// zone's default subnet. The subnet decides whether the instance gets a public address.
	// +kubebuilder:validation:MaxProperties=32
	// +optional
	Subnets ByZone `json:"subnets,omitempty"`

	// SecurityGroupIDs are the security groups to apply. Unset, it is the VPC's default group.
	// +optional
	SecurityGroupIDs CloudNames `json:"securityGroupIDs,omitempty"`

	// InstanceProfile is the IAM instance profile, by name or ARN.
	// +optional
	InstanceProfile CloudName `json:"instanceProfile,omitempty"`

	// RootVolume overrides the image's root volume, which is then always deleted with the instance.
	// +optional
	RootVolume *AWSRootVolume `json:"rootVolume,omitempty"`

	// MetadataHopLimit is how many network hops a reply of the metadata service may make. Pods without the
	// host's network need 2 to reach it, and can then use the instance profile. Unset, it is the account's
	// or the image's default, which is often 1.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=64
	// +optional
	MetadataHopLimit int32 `json:"metadataHopLimit,omitempty"`

	// SpotMaxPrice is the most to pay for a Spot instance, in US dollars an hour. Unset, it is the on-demand price.
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:Pattern=`^[0-9]+([.][0-9]+)?$`
	// +optional
	SpotMaxPrice string `json:"spotMaxPrice,omitempty"`
}

// AWSRootVolume is an instance's root volume. What is unset is as in the image.
type AWSRootVolume struct {
	// SizeGiB is its size.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65536
	// +optional
	SizeGiB int32 `json:"sizeGiB,omitempty"`

	// Type is the EBS volume type.
	// +kubebuilder:validation:Enum=gp2;gp3;standard
	// +optional
	Type string `json:"type,omitempty"`

	// Encrypted encrypts it with the account's default key.
	// +optional
	Encrypted bool `json:"encrypted,omitempty"`
}

// AWSAccount holds the settings that only an AWS account has.
type AWSAccount struct {
	// InterruptionQueueURL is an SQS queue that receives EventBridge's Spot interruption warnings.
	// Drover deletes every message in it. Without one, a warning is found with the next listing.
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:Pattern=`^https?://`
	// +optional
	InterruptionQueueURL string `json:"interruptionQueueURL,omitempty"`
}

func (b *AWSInstance) normalize() {
	slices.Sort(b.SecurityGroupIDs)
	b.RootVolume = nilIfEmpty(b.RootVolume)
}

func (b *AWSInstance) inZone(zone string) []string { return strings.Fields(b.Subnets[zone]) }

func (b *AWSInstance) dropZones() { b.Subnets = nil }

func (*AWSInstance) bareMetal() bool { return false }

func (b *AWSInstance) groups() []string { return b.SecurityGroupIDs }

func (b *AWSInstance) dropGroups() { b.SecurityGroupIDs = nil }
