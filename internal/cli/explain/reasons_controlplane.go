package explain

import v1 "drover.dev/drover/api/v1"

var (
	seeMembers = run("See the members", "drover status")
	restore    = run("If most members are lost for good, rebuild the control plane from a backup", "drover etcd restore CLUSTER")
)

var controlPlaneTopic = topic{"A control plane", []entry{
	{v1.ReasonInitializing, "The first control-plane server has not started the cluster yet.",
		"It asks the endpoint every second. A first server that has not answered within nodeStartupTimeout is deleted, and the next one runs init.",
		steps(say("Wait. If this lasts, check that the endpoint leads to port 6443 of that server, from the server itself and from Drover."), seeConsole)},
	{v1.ReasonInitHeld, "The cluster may exist already, so kubeadm init could make a second one.", "It runs no init, and repairs no member, until the cause is gone.",
		steps(say("Do what the message says. After a restore of the management cluster, finish that first."))},
	{v1.ReasonNoControlPlane, "No MachineDeployment with role: ControlPlane names the cluster.", "It does not add or repair members, and removes no healthy one.",
		steps(say("Apply such a pool. One with the former name takes its Machines back."))},
	{v1.ReasonMemberJoining, "A member is joining the control plane.", "It makes no other change until that member can vote in etcd and its Node has registered.",
		steps(say("Wait. If this lasts, check that the server reaches the endpoint, and the other members on ports 2379 and 2380."), seeConsole)},
	{v1.ReasonMemberLeaving, "A member is leaving the control plane.", "It drains the Node, moves etcd's leadership away, takes the member out of the load balancer and out of etcd, and deletes the server.",
		steps(wait, seeMembers)},
	{v1.ReasonMemberUnhealthy, "A member's etcd does not answer, or its API server, controller manager or scheduler is not Ready.",
		"After the health check's timeout, it reboots the server once, if the quorum allows. If that does not help, it replaces the Machine. It adds no member meanwhile.",
		steps(run(inTheWorkloadCluster+"look at the member's pods", "kubectl -n kube-system get pods -l tier=control-plane"), replace)},
	{v1.ReasonMemberWithoutMachine, "etcd has a member without a Machine, as after a restore or with deletionPolicy: Retain.",
		"It removes the member once it has been down for 2 minutes. A running, voting member stays. No member is added meanwhile.",
		steps(say("Restore its Machine, or do what the message says. Powering its server off can lose the quorum. With two voting members, it always does."), seeMembers)},
	{v1.ReasonMembersUnknown, "etcd's member list cannot be read, directly or through the API server.", "It adds, removes, reboots and deletes no member, and keeps asking.",
		steps(say("Check that the members' servers run. Let Drover reach their port 2379, or the API server reach their kubelets."), restore)},
	{v1.ReasonQuorumLost, "Too few of etcd's members are left for it to work, so the API is down. Pods keep running.", "It deletes nothing, and changes no member.",
		steps(say("If the servers exist, start them. etcd comes back by itself, and loses nothing."), restore)},
	{v1.ReasonQuorumAtRisk, "Deleting or rebooting this member would put etcd's quorum at risk.", "It leaves the member running, and continues when the other members are enough for a quorum.",
		steps(say("Wait for its replacement, or repair the unhealthy members first."), seeMembers)},
	{v1.ReasonEtcdAlarm, "etcd has raised an alarm. NOSPACE means that its database is at its quota, and CORRUPT that the members' data differ.", "It only reports this.",
		steps(say("For NOSPACE, compact and defragment each member with etcdctl, and then disarm the alarm. For CORRUPT, replace the member that differs."))},
	{v1.ReasonCertificatesExpiring, "A member's certificates expire within 30 days.", "The pool replaces it, unless a pause or a maintenance window delays that.", steps(wait, follow, replace)},
	{v1.ReasonWorkersRemain, "The control plane's pool is deleted, and the cluster still has workers.", "It keeps the members running, but does not repair them.",
		steps(say("To remove the cluster, delete its other pools."), run("If the delete was a mistake, delete the pool without its Machines, and then apply it again", "kubectl delete POOL --cascade=orphan"))},
	{v1.ReasonAddonFailed, "An add-on cannot be read, or the cluster refuses one of its objects.", "It applies all the rest, and tries again, up to 30 seconds apart. Changes to the control plane are not blocked.",
		steps(say("Correct the ConfigMap or the Secret that the message names."))},
}}
