package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ConditionAdopted is on a pool that has spec.adopt. It is True once every Node that it names has had a Machine.
const ConditionAdopted = "Adopted"

// Reasons that describe an adoption.
const (
	// ReasonAdopting means that Machines are being made for servers that exist.
	ReasonAdopting = "Adopting"
	// ReasonAdoptionRefused names the Nodes whose servers Drover will not take over, and why.
	ReasonAdoptionRefused = "AdoptionRefused"
)

// AnnotationAdopted on a pool has a digest of each name in spec.adopt that has had its Machine. Unlike a status, it
// survives a restore.
const AnnotationAdopted = "drover.dev/adopted"

// Adopt names servers for a pool to take over.
type Adopt struct {
	// NodeNames are their Nodes. Each is adopted once. Until then the pool keeps one of its replicas free for it.
	// +kubebuilder:validation:MaxItems=10000
	// +listType=set
	NodeNames []ObjectName `json:"nodeNames"`

	// FloatingIPs has, by Node name, the id of an OpenStack floating IP that is deleted with that Node's server. It is
	// read when the Node is adopted. One that is attached to something else by then is kept.
	// +kubebuilder:validation:MaxProperties=10000
	// +optional
	FloatingIPs map[string]FloatingIPID `json:"floatingIPs,omitempty"`
}

// FloatingIPID is the id of an OpenStack floating IP, and not its address.
// +kubebuilder:validation:MaxLength=36
// +kubebuilder:validation:Pattern=`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`
type FloatingIPID string

// Adoption is the record of a server that its Machine did not create.
type Adoption struct {
	// NodeName is the Node that it was adopted by.
	NodeName ObjectName `json:"nodeName"`

	// Time is when. The pool's maxAge and restartAfter count from it.
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}Z$`
	Time metav1.Time `json:"time"`

	// TakenBack is true if the server had its pool's tags, and its Machine was lost.
	// +optional
	TakenBack bool `json:"takenBack,omitempty"`

	// MadeFrom is a digest of the template that a server which was taken back was made from, as its Node recorded it.
	// The Machine is up to date with that template too.
	// +kubebuilder:validation:MaxLength=16
	// +optional
	MadeFrom string `json:"madeFrom,omitempty"`

	// FloatingIP is deleted with the server. It comes from the pool's adopt.floatingIPs.
	// +optional
	FloatingIP FloatingIPID `json:"floatingIP,omitempty"`
}

// RefusedNode is a Node whose server a pool has not adopted.
type RefusedNode struct {
	// Name of the Node.
	Name string `json:"name"`

	// Message says why.
	Message string `json:"message"`
}

// NodeName is the name that the Machine's Node is expected to have.
func (m *Machine) NodeName() string {
	if m.Spec.Adoption != nil {
		return m.Spec.Adoption.NodeName
	}
	return m.Name
}
