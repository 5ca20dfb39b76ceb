package v1

import "maps"

// These maps limit their values in the schema and are still plain maps of strings in Go.
// controller-gen cannot copy a map of an alias, hence the methods.

// Labels are Kubernetes labels.
//
// +kubebuilder:object:generate=false
type Labels map[string]LabelValue

// DeepCopy returns a copy.
func (m Labels) DeepCopy() Labels { return maps.Clone(m) }

// Texts are named pieces of free text.
//
// +kubebuilder:object:generate=false
type Texts map[string]Text

// DeepCopy returns a copy.
func (m Texts) DeepCopy() Texts { return maps.Clone(m) }

// Tags are tags for a cloud resource.
//
// +kubebuilder:object:generate=false
type Tags map[string]TagValue

// DeepCopy returns a copy.
func (m Tags) DeepCopy() Tags { return maps.Clone(m) }

// ByZone gives a name or id in a cloud for each zone.
//
// +kubebuilder:object:generate=false
type ByZone map[string]CloudName

// DeepCopy returns a copy.
func (m ByZone) DeepCopy() ByZone { return maps.Clone(m) }
