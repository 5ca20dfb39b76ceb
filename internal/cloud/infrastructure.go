package cloud

import v1 "drover.dev/drover/api/v1"

// Builder is a Driver that can build a cluster's infrastructure.
type Builder interface {
	// Build works toward one part's being as the spec says. What it has built is in the round's Built.
	Build(round *Round, spec InfrastructureSpec)
	// Remove works toward the removal of all that Build made for the part, whatever the spec said then.
	Remove(round *Round, spec InfrastructureSpec)
}

// Part is a piece of a cluster's infrastructure that is built, and fails, on its own.
type Part string

// The parts.
const (
	PartNetwork      Part = "network"
	PartLoadBalancer Part = "load-balancer"
	// PartBastion is the bastion's security group. Its server is a Machine.
	PartBastion Part = "bastion"
)

// Built is what exists of a part. The bastion's has only its security group.
type Built struct {
	Network
	Endpoint string
}

// InfrastructureSpec is everything that one part needs.
type InfrastructureSpec struct {
	Part Part
	// Name starts the names of the resources, and ClusterID marks them.
	Name, ClusterID string
	Wanted          v1.Infrastructure
	// BastionGroupID is for the network. SubnetID and Members, which are addresses, are for the load balancer.
	BastionGroupID, SubnetID string
	Members                  []string
}
