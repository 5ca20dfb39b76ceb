package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// On Metal3, an entry of instance.types is AnyHostType or a value of a BareMetalHost's label LabelHostType.
const (
	LabelHostType = "drover.dev/host-type"
	AnyHostType   = "any"
)

// Metal3Instance holds the settings that only Metal3 has.
type Metal3Instance struct {
	// HostSelector limits the BareMetalHosts that may be claimed. Unset, all may be.
	// +optional
	HostSelector *metav1.LabelSelector `json:"hostSelector,omitempty"`

	// ImageChecksum is the image's checksum, or the URL of a file that holds it. Only oci:// images need none.
	// +kubebuilder:validation:MaxLength=1024
	// +optional
	ImageChecksum string `json:"imageChecksum,omitempty"`

	// ImageFormat is the image's disk format. Unset, it is detected.
	// +kubebuilder:validation:Enum=raw;qcow2;vdi;vmdk
	// +optional
	ImageFormat string `json:"imageFormat,omitempty"`
}

func (b *Metal3Instance) normalize() { b.HostSelector = nilIfEmpty(b.HostSelector) }

func (*Metal3Instance) inZone(string) []string { return nil }

func (*Metal3Instance) dropZones() {}

func (*Metal3Instance) bareMetal() bool { return true }
