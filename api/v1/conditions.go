package v1

// Condition types.
const (
	// ConditionReady is on every kind. When it is not True it repeats the first cause.
	ConditionReady = "Ready"

	ConditionBootstrapReady = "BootstrapReady"
	ConditionInstanceReady  = "InstanceReady"
	ConditionNodeReady      = "NodeReady"
	ConditionHealthy        = "Healthy"
	ConditionUpToDate       = "UpToDate"

	// ConditionAvailable is True while a Machine can take pods.
	ConditionAvailable = "Available"
	// ConditionDrifted is on a Machine and its pool only while someone has changed the server in the cloud.
	ConditionDrifted = "Drifted"

	// ConditionReconciling is True while a pool is scaling or rolling.
	ConditionReconciling = "Reconciling"
	// ConditionStalled is True when a pool has made no progress within its deadline.
	ConditionStalled = "Stalled"

	ConditionReachable           = "Reachable"
	ConditionInfrastructureReady = "InfrastructureReady"
	ConditionMachinesReady       = "MachinesReady"
	ConditionBastionReady        = "BastionReady"
	// ConditionJoinable is False when a cluster lacks something a kubeadm join needs. It blocks nothing.
	ConditionJoinable = "Joinable"

	// ConditionRepairAllowed is False while a brake holds repairs back.
	ConditionRepairAllowed = "RepairAllowed"
	// ConditionOverlapping is True when another MachineHealthCheck selects some of the same Machines.
	ConditionOverlapping = "Overlapping"
)

// Reasons for a condition in its good state.
const (
	ReasonReady       = "Ready"
	ReasonRunning     = "Running"
	ReasonHealthy     = "Healthy"
	ReasonUpToDate    = "UpToDate"
	ReasonConnected   = "Connected"
	ReasonNotRequired = "NotRequired"
	ReasonAsExpected  = "AsExpected"
)

// Reasons that come from a cloud or its account.
const (
	// ReasonInvalidConfiguration needs an edit; the message names the field or quotes the cloud.
	ReasonInvalidConfiguration = "InvalidConfiguration"
	// ReasonInsufficientCapacity means that the placement is sold out for now.
	ReasonInsufficientCapacity = "InsufficientCapacity"
	// ReasonQuotaExceeded needs a higher limit or fewer instances.
	ReasonQuotaExceeded = "QuotaExceeded"
	// ReasonUnauthorized means that the cloud rejects the credentials.
	ReasonUnauthorized = "Unauthorized"
	// ReasonThrottled means that the cloud asked Drover to slow down.
	ReasonThrottled = "Throttled"
	// ReasonCloudUnavailable is a failure of the cloud that may pass by itself.
	ReasonCloudUnavailable = "CloudUnavailable"
	// ReasonAccountChanged means that the credentials are for another account than the one that holds the instance.
	ReasonAccountChanged = "AccountChanged"
	// ReasonAccountNotFound means that the CloudAccount does not exist.
	ReasonAccountNotFound = "AccountNotFound"
	// ReasonSecretNotFound means that a named Secret does not exist.
	ReasonSecretNotFound = "SecretNotFound"
	// ReasonConnecting means that no first answer has come yet.
	ReasonConnecting = "Connecting"
)

// Reasons that describe a Machine's instance.
const (
	// ReasonWaitingToCreate means that it is not yet the Machine's turn.
	ReasonWaitingToCreate = "WaitingToCreate"
	// ReasonCreating means that the create is under way.
	ReasonCreating = "Creating"
	// ReasonCreateUnsettled means that the create may have worked, so no other is sent.
	ReasonCreateUnsettled = "CreateUnsettled"
	// ReasonCreateUnconfirmed fails a Machine whose instance never showed.
	ReasonCreateUnconfirmed = "CreateUnconfirmed"
	// ReasonInstanceStarting covers the first boot and any later one.
	ReasonInstanceStarting = "InstanceStarting"
	// ReasonInstanceStopped means that the cloud reports the instance as off.
	ReasonInstanceStopped = "InstanceStopped"
	// ReasonInstanceFailed means that the cloud reports an error.
	ReasonInstanceFailed = "InstanceFailed"
	// ReasonInstanceUnknown means that the cloud cannot tell, or that a loss is being confirmed.
	ReasonInstanceUnknown = "InstanceUnknown"
	// ReasonInstanceLost fails a Machine whose instance no longer exists.
	ReasonInstanceLost = "InstanceLost"
	// ReasonInstanceNotOwned means that the spec points at an instance that is not this Machine's.
	ReasonInstanceNotOwned = "InstanceNotOwned"
	// ReasonInstanceUntagged means that the instance has lost Drover's tags, and may have been retained.
	ReasonInstanceUntagged = "InstanceUntagged"
	// ReasonInstanceInterrupted means that the cloud is taking the instance back.
	ReasonInstanceInterrupted = "InstanceInterrupted"
	// ReasonDuplicateInstance means that a second instance carries a Machine's id, and is kept.
	ReasonDuplicateInstance = "DuplicateInstance"
	// ReasonDuplicateIdentity holds a copy of another object.
	ReasonDuplicateIdentity = "DuplicateIdentity"
	// ReasonRestored holds an object that came from a backup until it is safe to act.
	ReasonRestored = "Restored"
)

// Reasons that describe a Machine's Node and its health.
const (
	// ReasonNodeNotJoined means that no Node has registered yet.
	ReasonNodeNotJoined = "NodeNotJoined"
	// ReasonNodeNotReady repeats the Node's own condition.
	ReasonNodeNotReady = "NodeNotReady"
	// ReasonNodeInitializing names a taint that another component has yet to take off a Ready Node.
	ReasonNodeInitializing = "NodeInitializing"
	// ReasonNodeDeleted means that someone deleted the Node.
	ReasonNodeDeleted = "NodeDeleted"
	// ReasonRebootRequested means that someone has asked for a reboot.
	ReasonRebootRequested = "RebootRequested"
	// ReasonNodeUnhealthy means that a Node condition of the health policy holds.
	ReasonNodeUnhealthy = "NodeUnhealthy"
	// ReasonNodeStartupTimeout means that the Machine did not become Ready in time.
	ReasonNodeStartupTimeout = "NodeStartupTimeout"
	// ReasonVersionSkew holds a kubelet that is newer than the control plane.
	ReasonVersionSkew = "VersionSkew"
	// ReasonTooManyUnhealthy holds repair while a pool is over maxUnhealthy.
	ReasonTooManyUnhealthy = "TooManyUnhealthy"
	// ReasonZoneSilent holds repair in a zone that looks partitioned.
	ReasonZoneSilent = "ZoneSilent"
	// ReasonOverlapping means that two health checks select one Machine.
	ReasonOverlapping = "Overlapping"
)

// Reasons that describe a deletion.
const (
	// ReasonDeleting means that a deletion is under way.
	ReasonDeleting = "Deleting"
	// ReasonWaitingForHook means that a lifecycle hook holds the deletion.
	ReasonWaitingForHook = "WaitingForHook"
	// ReasonDraining means that pods are leaving.
	ReasonDraining = "Draining"
	// ReasonDrainBlocked names the pods that cannot leave, and why.
	ReasonDrainBlocked = "DrainBlocked"
	// ReasonFencing means that the server of a silent Node is being powered off.
	ReasonFencing = "Fencing"
	// ReasonWaitingForVolumes names the volumes that are still attached.
	ReasonWaitingForVolumes = "WaitingForVolumes"
	// ReasonInUse holds a deleted object that pools or Machines still need.
	ReasonInUse = "InUse"
)

// Reasons that describe a pool, or a Machine's place in one.
const (
	// ReasonScalingUp means that fewer Machines are available than wanted.
	ReasonScalingUp = "ScalingUp"
	// ReasonScalingDown means that Machines are being removed.
	ReasonScalingDown = "ScalingDown"
	// ReasonRollingOut means that Machines are being replaced.
	ReasonRollingOut = "RollingOut"
	// ReasonOutsideWindow holds a rollout until the next maintenance window.
	ReasonOutsideWindow = "OutsideWindow"
	// ReasonWaitingForDelete means that outdated Machines wait for someone to delete them.
	ReasonWaitingForDelete = "WaitingForDelete"
	// ReasonNoFreeAddress means that a pool needs another Machine, and each of instance.addresses has one.
	ReasonNoFreeAddress = "NoFreeAddress"
	// ReasonProtected means that an annotation keeps a Machine that would go.
	ReasonProtected = "Protected"
	// ReasonPaused means that an operator has turned the action off.
	ReasonPaused = "Paused"
	// ReasonProgressDeadlineExceeded means that the pool has stalled.
	ReasonProgressDeadlineExceeded = "ProgressDeadlineExceeded"
	// ReasonReverted means that a pool has gone back to its last good revision.
	ReasonReverted = "Reverted"
	// ReasonDisruptionLimit holds a replacement while the cluster is at its maxDisrupted.
	ReasonDisruptionLimit = "DisruptionLimit"
	// ReasonTemplateChanged outdates a Machine of an earlier template.
	ReasonTemplateChanged = "TemplateChanged"
	// ReasonPlacementUnlisted outdates a Machine whose type, zone or capacity type is no longer listed.
	ReasonPlacementUnlisted = "PlacementUnlisted"
	// ReasonRestartRequested outdates a Machine older than restartAfter.
	ReasonRestartRequested = "RestartRequested"
	// ReasonMaxAgeReached outdates a Machine older than maxAge.
	ReasonMaxAgeReached = "MaxAgeReached"
	// ReasonUpdating means that an edit of tags or groups is on its way to a server.
	ReasonUpdating = "Updating"
	// ReasonUpdateFailed means that the cloud has not taken such an edit.
	ReasonUpdateFailed = "UpdateFailed"
	// ReasonDrifted means that someone has changed a server's type, image or groups in the cloud.
	ReasonDrifted = "Drifted"
	// ReasonPoolNotFound means that a Machine's pool does not exist.
	ReasonPoolNotFound = "PoolNotFound"
	// ReasonUncountedMachines holds a pool that Machines which it did not make have taken above its replicas.
	ReasonUncountedMachines = "UncountedMachines"
	// ReasonWriteRefused quotes the management cluster, which refuses a write of Drover's or times out on it.
	ReasonWriteRefused = "WriteRefused"
)

// Reasons that describe a workload cluster.
const (
	// ReasonClusterUnreachable is how a Machine reports that its cluster cannot be used.
	ReasonClusterUnreachable = "ClusterUnreachable"
	// ReasonClusterSlow means that the cluster answers probes, but takes seconds over a write.
	ReasonClusterSlow = "ClusterSlow"
	// ReasonClusterNotFound means that the WorkloadCluster does not exist.
	ReasonClusterNotFound = "ClusterNotFound"
	// ReasonClusterChanged means that the kubeconfig leads to another cluster than at first.
	ReasonClusterChanged = "ClusterChanged"
	// ReasonClusterGone repeats spec.gone.
	ReasonClusterGone = "ClusterGone"
	// ReasonInvalidKubeconfig means that the kubeconfig is unreadable or refused.
	ReasonInvalidKubeconfig = "InvalidKubeconfig"
	// ReasonDNSFailed means that the server's name does not resolve.
	ReasonDNSFailed = "DNSFailed"
	// ReasonConnectFailed means that no TCP connection can be made.
	ReasonConnectFailed = "ConnectFailed"
	// ReasonTLSFailed means that the handshake fails.
	ReasonTLSFailed = "TLSFailed"
	// ReasonNoAnswer means that the server does not answer in time.
	ReasonNoAnswer = "NoAnswer"
	// ReasonCredentialsRejected means that the credentials are wrong or expired.
	ReasonCredentialsRejected = "CredentialsRejected"
	// ReasonPermissionDenied names a permission that Drover lacks.
	ReasonPermissionDenied = "PermissionDenied"
	// ReasonPrerequisitesMissing lists what a kubeadm join needs and the cluster lacks.
	ReasonPrerequisitesMissing = "PrerequisitesMissing"
)
