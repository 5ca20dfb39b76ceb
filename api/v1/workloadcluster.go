package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// WorkloadCluster is a Kubernetes cluster that Machines join as Nodes.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=drover,shortName=dwc
// +kubebuilder:metadata:annotations={"helm.sh/resource-policy=keep","kustomize.toolkit.fluxcd.io/prune=disabled","argocd.argoproj.io/sync-options=Prune=false,Delete=false"}
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="metadata.name must be at most 63 characters, as it becomes a label"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.status) || !has(oldSelf.status.infrastructure) || !has(oldSelf.status.infrastructure.subnetID) || !has(self.spec.infrastructure) || !has(oldSelf.spec.infrastructure) || self.spec.infrastructure.network == oldSelf.spec.infrastructure.network",message="cannot be changed once it is built",fieldPath=".spec.infrastructure.network"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.status) || !has(oldSelf.status.infrastructure) || !has(oldSelf.status.infrastructure.endpoint) || !has(self.spec.infrastructure) || !has(oldSelf.spec.infrastructure) || !has(self.spec.infrastructure.loadBalancer) || !has(oldSelf.spec.infrastructure.loadBalancer) || (has(self.spec.infrastructure.loadBalancer.existing) ? has(oldSelf.spec.infrastructure.loadBalancer.existing) && self.spec.infrastructure.loadBalancer.existing == oldSelf.spec.infrastructure.loadBalancer.existing : !has(oldSelf.spec.infrastructure.loadBalancer.existing))",message="cannot be changed once the endpoint is published",fieldPath=".spec.infrastructure.loadBalancer.existing"
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Machines,type=integer,JSONPath=`.status.machines`
// +kubebuilder:printcolumn:name=Machines-Ready,type=integer,JSONPath=`.status.readyMachines`
// +kubebuilder:printcolumn:name=Version,type=string,JSONPath=`.status.version`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Cause,type=string,JSONPath=`.status.cause`
type WorkloadCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says how to reach the cluster and how Nodes join it.
	Spec WorkloadClusterSpec `json:"spec"`
	// Status is what Drover sees of the cluster.
	// +kubebuilder:default={observedGeneration: 0}
	// +optional
	Status WorkloadClusterStatus `json:"status,omitzero"`
}

// CloudProviderMode says whether a cloud controller manager initialises the cluster's Nodes.
//
// +kubebuilder:validation:Enum=None;External
type CloudProviderMode string

// The cloud provider modes.
const (
	CloudProviderNone     CloudProviderMode = "None"
	CloudProviderExternal CloudProviderMode = "External"
)

// WorkloadClusterSpec says how to reach a cluster and how Nodes join it.
//
// +kubebuilder:validation:XValidation:rule="[has(self.local) && self.local, has(self.kubeconfigSecretRef), has(self.controlPlane)].filter(set, set).size() == 1",message="set exactly one of local: true and kubeconfigSecretRef, or else controlPlane for a cluster that Drover makes"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.controlPlane) || has(self.controlPlane)",message="cannot be removed: nothing would keep its quorum",fieldPath=".controlPlane"
// +kubebuilder:validation:XValidation:rule="!has(self.controlPlane) || has(self.controlPlane.endpoint) || has(self.controlPlane.virtualIP) || (has(self.infrastructure) && has(self.infrastructure.loadBalancer))",message="needs an endpoint: set endpoint, virtualIP or infrastructure.loadBalancer",fieldPath=".controlPlane"
// +kubebuilder:validation:XValidation:rule="!has(self.controlPlane) || !has(oldSelf.controlPlane) || !(has(oldSelf.clusterUID) || (has(oldSelf.init) && oldSelf.init.state != 'Gone')) || (has(self.controlPlane.endpoint) ? has(oldSelf.controlPlane.endpoint) && self.controlPlane.endpoint == oldSelf.controlPlane.endpoint : !has(oldSelf.controlPlane.endpoint))",message="cannot be changed once init is recorded: the cluster and its certificates are made for it",fieldPath=".controlPlane.endpoint"
// +kubebuilder:validation:XValidation:rule="!has(self.controlPlane) || !has(oldSelf.controlPlane) || !(has(oldSelf.clusterUID) || (has(oldSelf.init) && oldSelf.init.state != 'Gone')) || (has(self.controlPlane.virtualIP) ? has(oldSelf.controlPlane.virtualIP) && self.controlPlane.virtualIP == oldSelf.controlPlane.virtualIP : !has(oldSelf.controlPlane.virtualIP))",message="cannot be changed once init is recorded: the cluster and its certificates are made for it",fieldPath=".controlPlane.virtualIP"
// +kubebuilder:validation:XValidation:rule="!has(self.controlPlane) || !has(oldSelf.controlPlane) || !(has(oldSelf.clusterUID) || (has(oldSelf.init) && oldSelf.init.state != 'Gone')) || (has(self.controlPlane.podCIDR) ? has(oldSelf.controlPlane.podCIDR) && self.controlPlane.podCIDR == oldSelf.controlPlane.podCIDR : !has(oldSelf.controlPlane.podCIDR))",message="cannot be changed once init is recorded: the cluster and its certificates are made for it",fieldPath=".controlPlane.podCIDR"
// +kubebuilder:validation:XValidation:rule="!has(self.controlPlane) || !has(oldSelf.controlPlane) || !(has(oldSelf.clusterUID) || (has(oldSelf.init) && oldSelf.init.state != 'Gone')) || (has(self.controlPlane.serviceCIDR) ? has(oldSelf.controlPlane.serviceCIDR) && self.controlPlane.serviceCIDR == oldSelf.controlPlane.serviceCIDR : !has(oldSelf.controlPlane.serviceCIDR))",message="cannot be changed once init is recorded: the cluster and its certificates are made for it",fieldPath=".controlPlane.serviceCIDR"
// +kubebuilder:validation:XValidation:rule="!has(self.controlPlane) || !has(self.infrastructure) || !has(self.infrastructure.network.cidr) || !has(self.controlPlane.podCIDR) || !(cidr(self.infrastructure.network.cidr).containsCIDR(self.controlPlane.podCIDR) || cidr(self.controlPlane.podCIDR).containsCIDR(self.infrastructure.network.cidr))",message="overlaps infrastructure.network.cidr",fieldPath=".controlPlane.podCIDR"
// +kubebuilder:validation:XValidation:rule="!has(self.controlPlane) || !has(self.infrastructure) || !has(self.infrastructure.network.cidr) || !(cidr(self.infrastructure.network.cidr).containsCIDR(has(self.controlPlane.serviceCIDR) ? self.controlPlane.serviceCIDR : '10.96.0.0/12') || cidr(has(self.controlPlane.serviceCIDR) ? self.controlPlane.serviceCIDR : '10.96.0.0/12').containsCIDR(self.infrastructure.network.cidr))",message="overlaps infrastructure.network.cidr; unless it is set, it is 10.96.0.0/12",fieldPath=".controlPlane.serviceCIDR"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.init) || (has(self.init) && (!has(oldSelf.clusterUID) || self.init == oldSelf.init))",message="cannot be removed, or changed once the cluster has answered: it is what prevents a second init",fieldPath=".init"
// +kubebuilder:validation:XValidation:rule="has(self.controlPlane) || !has(self.infrastructure) || !has(self.infrastructure.loadBalancer) || has(self.infrastructure.loadBalancer.selector)",message="is required, unless Drover makes the control plane",fieldPath=".infrastructure.loadBalancer.selector"
// +kubebuilder:validation:XValidation:rule="(has(self.local) && self.local) == (has(oldSelf.local) && oldSelf.local)",message="is immutable: make a new WorkloadCluster",fieldPath=".local"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.id) || (has(self.id) && self.id == oldSelf.id)",message="is write-once: instances carry it in a tag",fieldPath=".id"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.clusterUID) || (has(self.clusterUID) && self.clusterUID == oldSelf.clusterUID)",message="is write-once: make a new WorkloadCluster for another cluster",fieldPath=".clusterUID"
// +kubebuilder:validation:XValidation:rule="!has(oldSelf.infrastructure) || has(self.infrastructure)",message="cannot be removed: it goes with the cluster",fieldPath=".infrastructure"
// +kubebuilder:validation:XValidation:rule="has(self.restore) || !has(oldSelf.restore) || oldSelf.restore.state in ['Verifying', 'Refused', 'Done']",message="cannot be removed until it has ended",fieldPath=".restore"
// +kubebuilder:validation:XValidation:rule="!has(self.restore) || self.restore.state == 'Verifying' || (has(oldSelf.restore) && self.restore.id == oldSelf.restore.id)",message="must begin in the state Verifying: run drover etcd restore",fieldPath=".restore"
// +kubebuilder:validation:XValidation:rule="!has(self.restore) || has(self.controlPlane)",message="needs controlPlane",fieldPath=".restore"
type WorkloadClusterSpec struct {
	// ID tags the cluster's instances. Unset, Drover takes the one that the cluster's servers have, or else picks one.
	// It is write-once.
	// +optional
	ID ID `json:"id,omitempty"`

	// ClusterUID is the UID of the kube-system namespace of the cluster that Drover first reached.
	// Drover sets it, once, and acts on no other cluster.
	// +kubebuilder:validation:MaxLength=64
	// +optional
	ClusterUID string `json:"clusterUID,omitempty"`

	// Local means the cluster that Drover runs in. It is honoured only in Drover's own namespace,
	// and cannot be changed.
	// +optional
	Local bool `json:"local,omitempty"`

	// KubeconfigSecretRef names a Secret with the cluster's kubeconfig under the key "value".
	// The kubeconfig must hold its credentials itself: one that names a program or a file is refused.
	// +optional
	KubeconfigSecretRef *SecretRef `json:"kubeconfigSecretRef,omitempty"`

	// ControlPlane has Drover make the cluster, on the Machines of a pool with role ControlPlane. It takes the
	// place of local and kubeconfigSecretRef, and cannot be removed.
	// +optional
	ControlPlane *ControlPlane `json:"controlPlane,omitempty"`

	// Init is Drover's record of the one Machine that may run kubeadm init. It can be neither removed nor rewound.
	// +optional
	Init *Init `json:"init,omitempty"`

	// Restore is the record of the last restore of etcd. It cannot be removed while it rebuilds the control plane.
	// +optional
	Restore *Restore `json:"restore,omitempty"`

	// Addons are applied server-side, in order, once the API server answers and whenever they change. Nothing
	// that they made is ever deleted.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Addons []Addon `json:"addons,omitempty"`

	// JoinEndpoint is where new Nodes reach the API server, as host:port or an https URL. Unset, it is
	// the kubeconfig's server, or for the local cluster the one in kube-public/cluster-info.
	// +kubebuilder:validation:MaxLength=300
	// +kubebuilder:validation:XValidation:rule="self.matches(r'^(https://)?([-.A-Za-z0-9]+|\\[[0-9A-Fa-f:.]+\\])(:[0-9]{1,5})?/?$')",message="must be host:port or https://host:port"
	// +optional
	JoinEndpoint string `json:"joinEndpoint,omitempty"`

	// CloudProvider is None, the default, or External when a cloud controller manager initialises
	// Nodes. It applies to instances created from now on.
	// +optional
	CloudProvider CloudProviderMode `json:"cloudProvider,omitempty"`

	// ServingCertificates says which of the kubelets' requests for serving certificates Drover approves.
	// +optional
	ServingCertificates ServingCertificates `json:"servingCertificates,omitzero"`

	// Infrastructure is a network, a firewall, a load balancer and a bastion for Drover to build or borrow.
	// It cannot be removed: it goes with the cluster.
	// +optional
	Infrastructure *Infrastructure `json:"infrastructure,omitempty"`

	// MaxDisrupted is how many of the cluster's Machines may be out of service before replacements wait, over all
	// its pools: a number, or a percentage that is rounded down, to no less than 1. Unset, there is no limit.
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 && self <= 10000 : self.matches('^(100|[1-9][0-9]?)%$')",message="must be a number from 1 to 10000, or a percentage from 1% to 100%; leave it out for no limit"
	// +optional
	MaxDisrupted *intstr.IntOrString `json:"maxDisrupted,omitempty"`

	// MaintenanceWindows apply to the cluster's pools that have none of their own.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	MaintenanceWindows []Window `json:"maintenanceWindows,omitempty"`

	// Paused stops every action on the cluster's Machines. Their status is still kept true.
	// +optional
	Paused bool `json:"paused,omitempty"`

	// Gone declares that the cluster will never answer again. Drover stops calling it, creates nothing
	// for it, and deletes the instances of deleted Machines without a drain.
	// +optional
	Gone bool `json:"gone,omitempty"`
}

// WorkloadClusterStatus is what Drover sees of a cluster.
type WorkloadClusterStatus struct {
	// ObservedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Conditions has Reachable and InfrastructureReady, which make Ready, and others that only inform.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// CausedBy is the object to look at next, if Ready, or else MachinesReady, repeats another's trouble.
	// +optional
	CausedBy ObjectRef `json:"causedBy,omitzero"`

	// Cause is the first thing wrong with the cluster or its Machines, and names the object to look at.
	// +optional
	Cause string `json:"cause,omitempty"`

	// Version is the control plane's version when last reached.
	// +optional
	Version string `json:"version,omitempty"`

	// Machines counts the cluster's Machines.
	// +optional
	Machines int32 `json:"machines"`

	// ReadyMachines counts those that are Ready.
	// +optional
	ReadyMachines int32 `json:"readyMachines"`

	// PendingCertificates are some of the requests for serving certificates that Drover has not approved,
	// with those of its own Machines first.
	// +listType=atomic
	// +optional
	PendingCertificates []PendingCertificate `json:"pendingCertificates,omitempty"`

	// Infrastructure is what has been built of spec.infrastructure.
	// +optional
	Infrastructure InfrastructureStatus `json:"infrastructure,omitzero"`

	// ControlPlane is what Drover sees of spec.controlPlane.
	// +optional
	ControlPlane ControlPlaneStatus `json:"controlPlane,omitzero"`

	// Backup is what Drover knows of etcd's backups.
	// +optional
	Backup BackupStatus `json:"backup,omitzero"`

	// AppliedAddons is a digest of the add-ons' versions when they were last applied without a failure.
	// +optional
	AppliedAddons string `json:"appliedAddons,omitempty"`

	// Leftovers are Machines deleted while the cluster was unreachable. Their Nodes and join tokens
	// are removed when it answers again.
	// +optional
	Leftovers []Leftover `json:"leftovers,omitempty"`
}

// Leftover is what a deleted Machine may have left in a cluster.
type Leftover struct {
	// MachineID identifies the join token.
	MachineID string `json:"machineID"`
	// NodeRef is the Machine's Node, if it had one.
	// +optional
	NodeRef *NodeRef `json:"nodeRef,omitempty"`
	// WhenSilent is set for the Node of an orphan or a duplicate, which has no MachineID. It is recorded before
	// the server is deleted, and the Node goes once it has stopped reporting.
	// +optional
	WhenSilent bool `json:"whenSilent,omitempty"`
	// Retained is the Node of a server that was retained. It stays, and loses Drover's cordon and other marks.
	// +optional
	Retained *NodeRef `json:"retained,omitempty"`

	// ProviderID finds a Node that joined unseen.
	// +optional
	ProviderID string `json:"providerID,omitempty"`
	// Likeness finds one that joined unseen and has no provider id.
	// +optional
	Likeness *NodeLikeness `json:"likeness,omitempty"`
}

// NodeLikeness is what a Node without a provider id must match, unless it carries its Machine's id.
type NodeLikeness struct {
	// Name of the Node.
	Name string `json:"name"`
	// Addresses are the instance's. The Node has one of them.
	// +listType=atomic
	// +optional
	Addresses []string `json:"addresses,omitempty"`
	// NewerThan is when the instance was asked for.
	NewerThan metav1.MicroTime `json:"newerThan"`
}

// WorkloadClusterList is a list of WorkloadClusters.
//
// +kubebuilder:object:root=true
type WorkloadClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []WorkloadCluster `json:"items"`
}
