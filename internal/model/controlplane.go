package model

import (
	"cmp"
	"net"
	"slices"
	"strconv"

	v1 "drover.dev/drover/api/v1"
)

// Made reports whether Drover makes a cluster, which may be nil.
func Made(cluster *v1.WorkloadCluster) bool {
	return cluster != nil && cluster.Spec.ControlPlane != nil
}

// Unborn reports whether a cluster that Drover makes has never answered.
func Unborn(cluster *v1.WorkloadCluster) bool { return Made(cluster) && cluster.Spec.ClusterUID == "" }

// IsControlPlane reports whether a pool, which may be nil, has that role.
func IsControlPlane(pool v1.Pool) bool {
	deployment, isDeployment := pool.(*v1.MachineDeployment)
	return isDeployment && deployment.Spec.Role == v1.RoleControlPlane
}

// APIPort is where a made cluster's members serve the API.
func APIPort(cluster *v1.WorkloadCluster) int32 {
	return Either(Either(cluster.Spec.Infrastructure, &v1.Infrastructure{}).LoadBalancer, &v1.LoadBalancer{}).APIPort()
}

// Endpoint returns the host:port of a made cluster's API, or "" until the load balancer has one.
func Endpoint(cluster *v1.WorkloadCluster) string {
	switch init, wanted := cluster.Spec.Init, cluster.Spec.ControlPlane; {
	case wanted == nil:
		return ""
	case init != nil && init.State != v1.InitGone:
		return init.Endpoint
	case wanted.Endpoint == "" && wanted.VirtualIP != "":
		return net.JoinHostPort(wanted.VirtualIP, strconv.Itoa(int(APIPort(cluster))))
	default:
		return cmp.Or(wanted.Endpoint, cluster.Status.Infrastructure.Endpoint)
	}
}

// APIVersion is the version that no kubelet may be ahead of. While a made cluster is upgraded, any member may answer.
func APIVersion(cluster *v1.WorkloadCluster, state ClusterState) string {
	members, answering := cluster.Status.ControlPlane, cmp.Or(state.Version, cluster.Status.Version)
	// The status knows only the versions of the members that have a Machine.
	if slices.ContainsFunc(members.Members, func(m v1.Member) bool { return m.Machine == "" && !m.Learner }) && MinorsBehind(answering, members.Version) > 0 {
		return answering
	}
	return cmp.Or(members.Version, answering)
}

// Initializing is why a cluster that has never answered cannot be used.
var Initializing = Cause{Reason: v1.ReasonInitializing, Message: "its first member has yet to bring it up"}

// RestoreState is that of a cluster's restore of etcd, or "". One that was confirmed for another object does not
// count. The cluster may be nil.
func RestoreState(cluster *v1.WorkloadCluster) v1.RestoreState {
	if !Made(cluster) || cluster.Spec.Restore == nil || cluster.Spec.Restore.ObjectUID != cluster.UID {
		return ""
	}
	return cluster.Spec.Restore.State
}

// Fencing reports whether a restore has given up all of a cluster's members.
func Fencing(cluster *v1.WorkloadCluster) bool { return RestoreState(cluster) == v1.RestoreFencing }

// Restoring is the cause while a restore has the control plane to itself, or nothing.
func Restoring(cluster *v1.WorkloadCluster) Cause {
	if state := RestoreState(cluster); state != v1.RestoreFencing && state != v1.RestoreRebuilding {
		return Cause{}
	}
	if step := Condition(cluster.Status.Conditions, v1.ConditionEtcdRestored); step.Reason == v1.ReasonRestoring {
		return step.Cause
	}
	return Cause{Reason: v1.ReasonRestoring, Message: "restoring backup " + cluster.Spec.Restore.Backup}
}

// Restores reports whether the record of a restore names the Machine, and has yet to see it up.
func Restores(cluster *v1.WorkloadCluster, m *v1.Machine) bool {
	return RestoreState(cluster) == v1.RestoreRebuilding && cluster.Spec.Restore.MachineID == m.Spec.ID && m.Spec.ID != ""
}
