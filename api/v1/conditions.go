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
	ReasonInvalidConfiguration = "InvalidConfiguration"
	ReasonInsufficientCapacity = "InsufficientCapacity"
	ReasonQuotaExceeded        = "QuotaExceeded"
	ReasonUnauthorized         = "Unauthorized"
	ReasonThrottled            = "Throttled"
	ReasonCloudUnavailable     = "CloudUnavailable"
	ReasonAccountChanged       = "AccountChanged"
	ReasonAccountNotFound      = "AccountNotFound"
	ReasonSecretNotFound       = "SecretNotFound"
	ReasonConnecting           = "Connecting"
)

// Reasons that describe a Machine's instance.
const (
	ReasonWaitingToCreate     = "WaitingToCreate"
	ReasonCreating            = "Creating"
	ReasonCreateUnsettled     = "CreateUnsettled"
	ReasonCreateUnconfirmed   = "CreateUnconfirmed"
	ReasonInstanceStarting    = "InstanceStarting"
	ReasonInstanceStopped     = "InstanceStopped"
	ReasonInstanceFailed      = "InstanceFailed"
	ReasonInstanceUnknown     = "InstanceUnknown"
	ReasonInstanceLost        = "InstanceLost"
	ReasonInstanceNotOwned    = "InstanceNotOwned"
	ReasonInstanceInterrupted = "InstanceInterrupted"
	ReasonDuplicateIdentity   = "DuplicateIdentity"
	ReasonRestored            = "Restored"
)

// Reasons that describe a Machine's Node and its health.
const (
	ReasonNodeNotJoined      = "NodeNotJoined"
	ReasonNodeNotReady       = "NodeNotReady"
	ReasonNodeDeleted        = "NodeDeleted"
	ReasonNodeUnhealthy      = "NodeUnhealthy"
	ReasonNodeStartupTimeout = "NodeStartupTimeout"
	ReasonVersionSkew        = "VersionSkew"
	ReasonTooManyUnhealthy   = "TooManyUnhealthy"
	ReasonZoneSilent         = "ZoneSilent"
	ReasonOverlapping        = "Overlapping"
)

// Reasons that describe a deletion.
const (
	ReasonDeleting          = "Deleting"
	ReasonWaitingForHook    = "WaitingForHook"
	ReasonDraining          = "Draining"
	ReasonDrainBlocked      = "DrainBlocked"
	ReasonWaitingForVolumes = "WaitingForVolumes"
	ReasonInUse             = "InUse"
)

// Reasons that describe a pool, or a Machine's place in one.
const (
	ReasonScalingUp                = "ScalingUp"
	ReasonScalingDown              = "ScalingDown"
	ReasonRollingOut               = "RollingOut"
	ReasonOutsideWindow            = "OutsideWindow"
	ReasonWaitingForDelete         = "WaitingForDelete"
	ReasonProtected                = "Protected"
	ReasonPaused                   = "Paused"
	ReasonProgressDeadlineExceeded = "ProgressDeadlineExceeded"
	ReasonTemplateChanged          = "TemplateChanged"
	ReasonPlacementUnlisted        = "PlacementUnlisted"
	ReasonRestartRequested         = "RestartRequested"
	ReasonMaxAgeReached            = "MaxAgeReached"
	ReasonPoolNotFound             = "PoolNotFound"
)

// Reasons that describe a workload cluster.
const (
	ReasonClusterUnreachable   = "ClusterUnreachable"
	ReasonClusterNotFound      = "ClusterNotFound"
	ReasonClusterChanged       = "ClusterChanged"
	ReasonClusterGone          = "ClusterGone"
	ReasonInvalidKubeconfig    = "InvalidKubeconfig"
	ReasonDNSFailed            = "DNSFailed"
	ReasonConnectFailed        = "ConnectFailed"
	ReasonTLSFailed            = "TLSFailed"
	ReasonNoAnswer             = "NoAnswer"
	ReasonCredentialsRejected  = "CredentialsRejected"
	ReasonPermissionDenied     = "PermissionDenied"
	ReasonPrerequisitesMissing = "PrerequisitesMissing"
)
