package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// InstanceUpdatePolicy says what an edit of an instance's tags, firewalls or security groups does.
//
// +kubebuilder:validation:Enum=Replace;InPlace
type InstanceUpdatePolicy string

// The policies for such edits.
const (
	UpdateReplace InstanceUpdatePolicy = "Replace"
	UpdateInPlace InstanceUpdatePolicy = "InPlace"
)

// DriftPolicy says what happens to a server that someone has changed in the cloud.
//
// +kubebuilder:validation:Enum=Report;Repair
type DriftPolicy string

// The policies for drift.
const (
	DriftReport DriftPolicy = "Report"
	DriftRepair DriftPolicy = "Repair"
)

// InstanceUpdate holds the edits that a Machine's instance has been given in place. Each part stands in for that of spec.instance.
type InstanceUpdate struct {
	// Tags stand in for instance.tags.
	// +optional
	Tags *TagUpdate `json:"tags,omitempty"`

	// Groups stand in for the firewalls or security groups of the provider's block.
	// +optional
	Groups *GroupUpdate `json:"groups,omitempty"`
}

// MaxFormer is how many earlier tags or groups an update keeps.
const MaxFormer = 64

// TagUpdate is the tags that an instance is to have.
type TagUpdate struct {
	// Generation counts the edits.
	// +kubebuilder:validation:Minimum=1
	Generation int64 `json:"generation"`

	// Wanted are put on the instance.
	// +kubebuilder:validation:MaxProperties=32
	// +optional
	Wanted Tags `json:"wanted,omitempty"`

	// Former are those of earlier templates, newest first. No others are taken off.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	Former []Tag `json:"former,omitempty"`
}

// Tag is one tag of a cloud resource.
type Tag struct {
	// Key of the tag.
	Key string `json:"key"`

	// Value of the tag.
	// +optional
	Value TagValue `json:"value,omitempty"`
}

// GroupUpdate is the firewalls or security groups that an instance is to have.
type GroupUpdate struct {
	// Generation counts the edits.
	// +kubebuilder:validation:Minimum=1
	Generation int64 `json:"generation"`

	// Wanted are the groups to have. Unset, they are the cloud's default.
	// +listType=atomic
	// +optional
	Wanted CloudNames `json:"wanted,omitempty"`

	// Former are those of earlier templates, newest first.
	// +kubebuilder:validation:MaxItems=64
	// +listType=atomic
	// +optional
	Former []CloudName `json:"former,omitempty"`
}

// InstanceStatus is how an instance compares with what it is meant to be.
type InstanceStatus struct {
	// Type is the instance's type as the cloud first showed it once the Machine was Ready.
	// +optional
	Type string `json:"type,omitempty"`

	// Image is its image likewise, by the cloud's id.
	// +optional
	Image string `json:"image,omitempty"`

	// Tagged is true once an adopted instance has been seen with Drover's tags.
	// +optional
	Tagged bool `json:"tagged,omitempty"`

	// Untagged is true while Drover leaves the instance alone, because it has lost Drover's tags or was retained before a restore.
	// +optional
	Untagged bool `json:"untagged,omitempty"`

	// TagsGeneration is the generation of spec.instanceUpdate.tags that the cloud has taken.
	// +optional
	TagsGeneration int64 `json:"tagsGeneration,omitempty"`

	// GroupsGeneration is the generation of spec.instanceUpdate.groups that the cloud has taken.
	// +optional
	GroupsGeneration int64 `json:"groupsGeneration,omitempty"`

	// GroupsSet is when Drover last set its groups.
	// +optional
	GroupsSet *metav1.Time `json:"groupsSet,omitempty"`

	// Drift is what someone else has changed in the cloud.
	// +listType=atomic
	// +optional
	Drift []Drift `json:"drift,omitempty"`
}

// DriftField is a part of an instance that can drift.
//
// +kubebuilder:validation:Enum=Type;Image;Groups
type DriftField string

// The parts that can drift.
const (
	DriftType   DriftField = "Type"
	DriftImage  DriftField = "Image"
	DriftGroups DriftField = "Groups"
)

// Drift is one difference between an instance and what it is meant to be.
type Drift struct {
	// Field is Type, Image or Groups.
	Field DriftField `json:"field"`

	// Expected is what it should be.
	Expected string `json:"expected"`

	// Actual is what the cloud shows.
	Actual string `json:"actual"`
}

// WantedTags returns the tags that the Machine's instance is to have.
func (m *MachineSpec) WantedTags() Tags {
	if update := m.InstanceUpdate.Tags; update != nil {
		return update.Wanted
	}
	return m.Instance.Tags
}

// WantedGroups returns the firewalls or security groups that it is to have, sorted.
func (m *MachineSpec) WantedGroups() []string {
	if update := m.InstanceUpdate.Groups; update != nil {
		return sorted(update.Wanted)
	}
	return m.Instance.Groups()
}
