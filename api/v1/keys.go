package v1

// Finalizer holds an object until what it stands for is cleaned up, or until nothing needs it.
const Finalizer = "drover.dev/cleanup"

// Labels that Drover sets. They are for people and selectors; ownership never rests on them.
const (
	LabelCluster    = "drover.dev/cluster-name"
	LabelDeployment = "drover.dev/deployment-name"
	LabelSet        = "drover.dev/set-name"
	// LabelUndelete marks a Secret in which drover undelete keeps an object that it is making again.
	LabelUndelete = "drover.dev/undelete"
	// LabelMachineID marks a join token with the Machine it was made for. A Node registers with it too, and
	// carries it until it is linked.
	LabelMachineID = "drover.dev/machine-id"
)

// Labels that Drover keeps on Nodes.
const (
	// LabelPool is the name of the Machine's pool.
	LabelPool = "drover.dev/pool"
	// LabelCapacityType is OnDemand or Spot.
	LabelCapacityType = "drover.dev/capacity-type"
)

// Annotations that operators set.
const (
	// AnnotationDeleteMachine makes a Machine the first to go when its pool shrinks.
	AnnotationDeleteMachine = "drover.dev/delete-machine"
	// AnnotationReplaceMachine replaces a Machine, bringing its successor up first.
	AnnotationReplaceMachine = "drover.dev/replace-machine"
	// AnnotationReboot has a Machine drained and rebooted, once for each value that starts with its UID and a slash.
	AnnotationReboot = "drover.dev/reboot"
	// AnnotationDoNotDisrupt keeps a Machine out of rollouts, ageing and scale-down. It is still repaired.
	AnnotationDoNotDisrupt = "drover.dev/do-not-disrupt"
	// AnnotationSkipRepair keeps a Machine from being rebooted or replaced for its health.
	AnnotationSkipRepair = "drover.dev/skip-repair"
	// AnnotationAbandon lets a deleted Machine go without waiting for its instance or its Node.
	AnnotationAbandon = "drover.dev/abandon"
	// AnnotationRetag says that a Machine's untagged instance is still Drover's. It is removed once the tags are back.
	AnnotationRetag = "drover.dev/retag"
	// AnnotationRetry ends the backoffs of a pool, or of a Machine without one, whenever its value changes.
	AnnotationRetry = "drover.dev/retry"
	// AnnotationReleaseRestore lets a restored or new pool act although some of its instances have no Machine.
	AnnotationReleaseRestore = "drover.dev/release-restore"
	// AnnotationAllowScaleDown lets a pool shrink to its replicas, once, although it did not make all of its Machines.
	AnnotationAllowScaleDown = "drover.dev/allow-scale-down"
	// AnnotationDeleteOrphans on a CloudAccount lists the orphans whose deletion drover orphans --delete has confirmed.
	AnnotationDeleteOrphans = "drover.dev/delete-orphans"
)

// Annotations that Drover sets.
const (
	// AnnotationUID is the object's own UID, or on a new Machine its pool's. Another value means that it
	// was restored or copied.
	AnnotationUID = "drover.dev/uid"
	// AnnotationMadeBy is the UID of the pool that made a Machine.
	AnnotationMadeBy = "drover.dev/made-by"
	// AnnotationBuiltIn is a cluster's id and, after a slash, the cloud account that may hold its infrastructure, if that is known.
	AnnotationBuiltIn = "drover.dev/built-in"
	// AnnotationReplicas is a pool's last replica count, which refills the field when a manifest drops it.
	AnnotationReplicas = "drover.dev/replicas"
	// AnnotationRevision numbers the MachineSets of a deployment.
	AnnotationRevision = "drover.dev/revision"
	// AnnotationReverted is on the MachineSet of a rollout that its deployment gave up, and says why.
	AnnotationReverted = "drover.dev/reverted"
	// AnnotationUserData on a deployment's MachineSet has keyed digests of the Secrets that its user data was first made from.
	AnnotationUserData = "drover.dev/user-data"
	// AnnotationApplied is what Drover last set on a Machine or Node, so that it can remove only that.
	AnnotationApplied = "drover.dev/applied"
	// AnnotationRegistered is the labels and taints that a Machine's user data gave its Node.
	AnnotationRegistered = "drover.dev/registered"
	// AnnotationKeptUntil marks a failed Machine that its pool keeps for inspection, and says until when.
	AnnotationKeptUntil = "drover.dev/kept-until"
	// AnnotationWaitingFor says why a deleted Secret is still there.
	AnnotationWaitingFor = "drover.dev/waiting-for"
	// AnnotationRetainedInstances and AnnotationAbandonedInstances on a CloudAccount list the instances that were
	// let go with Drover's tags on. Unlike a status, they survive a restore.
	AnnotationRetainedInstances  = "drover.dev/retained-instances"
	AnnotationAbandonedInstances = "drover.dev/abandoned-instances"
	// AnnotationDrainMarks lists what a drain has changed on a Node, so that only that is undone.
	AnnotationDrainMarks = "drover.dev/drain-marks"
	// AnnotationMachine is the name of a Node's Machine.
	AnnotationMachine = "drover.dev/machine"
	// AnnotationBlueprint is a digest of the template that a Node's server was made from.
	AnnotationBlueprint = "drover.dev/blueprint"
	// AnnotationMachineNamespace is the namespace of a Node's Machine.
	AnnotationMachineNamespace = "drover.dev/cluster-namespace"
)

// Annotations that put a pool under cluster-autoscaler.
const (
	AnnotationAutoscalerMin = "drover.dev/cluster-api-autoscaler-node-group-min-size"
	AnnotationAutoscalerMax = "drover.dev/cluster-api-autoscaler-node-group-max-size"
)

// LabelDrain on a pod changes how a drain treats it.
const (
	LabelDrain = "drover.dev/drain"
	// DrainSkip leaves the pod running.
	DrainSkip = "skip"
	// DrainWait waits for the pod to finish without evicting it.
	DrainWait = "wait"
)

// TaintOutdated is put on outdated Nodes as PreferNoSchedule, so that pods move once in a rollout.
const TaintOutdated = "drover.dev/outdated"

// AnnotationMove is on each object that drover move has made. It has the move's id, and the version of the original.
const AnnotationMove = "drover.dev/move"
