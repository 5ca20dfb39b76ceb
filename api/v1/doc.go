// Package v1 holds the drover.dev/v1 API.
//
// +kubebuilder:object:generate=true
// +groupName=drover.dev
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the group and version of every Drover kind.
var GroupVersion = schema.GroupVersion{Group: "drover.dev", Version: "v1"}

// The kinds of this API.
const (
	KindCloudAccount       = "CloudAccount"
	KindWorkloadCluster    = "WorkloadCluster"
	KindMachineDeployment  = "MachineDeployment"
	KindMachineSet         = "MachineSet"
	KindMachine            = "Machine"
	KindMachineHealthCheck = "MachineHealthCheck"
)

// AddToScheme registers every Drover kind.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&CloudAccount{}, &CloudAccountList{},
		&WorkloadCluster{}, &WorkloadClusterList{},
		&MachineDeployment{}, &MachineDeploymentList{},
		&MachineSet{}, &MachineSetList{},
		&Machine{}, &MachineList{},
		&MachineHealthCheck{}, &MachineHealthCheckList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
