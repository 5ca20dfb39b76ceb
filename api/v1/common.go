package v1

import (
	"encoding/json"
	"time"
)

// Duration is a length of time such as 90s, 10m or 1h30m.
//
// +kubebuilder:validation:MaxLength=32
// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+$') && duration(self) >= duration('0s')",message="must be a duration such as 90s, 10m or 1h30m (there is no unit for days: write 168h)"
type Duration string

// Or returns the duration, or fallback when it is unset. The type is a string, not a
// metav1.Duration, so that one malformed object cannot break the decoding of a whole list.
func (d Duration) Or(fallback time.Duration) time.Duration {
	parsed, err := time.ParseDuration(string(d))
	if err != nil {
		return fallback
	}
	return parsed
}

// ID is an identity that survives a restore from backup. Cloud resources carry it in a tag.
//
// +kubebuilder:validation:MaxLength=40
// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
type ID string

// ObjectName names an object in the same namespace.
//
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
type ObjectName = string

// SecretRef names a Secret in the same namespace.
type SecretRef struct {
	// Name of the Secret.
	Name ObjectName `json:"name"`
}

// Image names a boot image in the cloud's own terms. A bare number means the same as the quoted one.
//
// +kubebuilder:validation:Type=""
// +kubebuilder:validation:XIntOrString
type Image string

// UnmarshalJSON accepts a string or a number.
func (i *Image) UnmarshalJSON(data []byte) error {
	var number json.Number
	if len(data) > 0 && data[0] != '"' && json.Unmarshal(data, &number) == nil {
		*i = Image(number)
		return nil
	}
	return json.Unmarshal(data, (*string)(i))
}

// LabelValue is the value of a Kubernetes label.
//
// +kubebuilder:validation:MaxLength=63
// +kubebuilder:validation:Pattern=`^([A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?)?$`
type LabelValue = string

// Text is free text of up to 4096 characters.
//
// +kubebuilder:validation:MaxLength=4096
type Text = string

// CloudName is the name or id of something in a cloud.
//
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=255
type CloudName = string

// ObjectRef names an object in the same namespace by kind and name.
type ObjectRef struct {
	// Kind of the object.
	Kind string `json:"kind"`
	// Name of the object.
	Name string `json:"name"`
}
