package explain

import v1 "drover.dev/drover/api/v1"

// The table below is the source of both drover why and docs/troubleshooting.md.

type topic struct {
	title   string
	entries []entry
}

type entry struct {
	reason, meaning, next string
	steps                 []Step
}

func steps(all ...Step) []Step { return all }

func say(text string) Step { return Step{Text: text} }

func run(text, command string) Step { return Step{Text: text, Command: command} }

// inTheWorkloadCluster starts a step whose command is not for the management cluster.
const inTheWorkloadCluster = "In the workload cluster, "

// What several reasons share.
const (
	probes        = "It tries one create at a time, up to 10 minutes apart, and at once when the template or the Secret changes."
	reconnects    = "It tries again at least every 10 seconds. Until then it repairs nothing, and drains wait."
	replacesIt    = "The pool replaces it within maxSurge and maxUnavailable. A pause, a maintenance window or OnDelete delays that."
	repairsIt     = "After the health check's timeout, it drains the Node and reboots the server once. If that does not help, it replaces the Machine."
	retriesBackup = "It tries again, up to 10 minutes apart, and at once when the settings or the Secret change. It prunes nothing meanwhile."
	waitsForEdit  = "It waits, and continues as soon as that is fixed."
)

var (
	easeBudget  = run(inTheWorkloadCluster+"relax the PodDisruptionBudget, or make its other pods healthy", "kubectl get poddisruptionbudgets -A")
	wait        = say("Wait: this needs nothing from you.")
	retry       = run("After a fix on the cloud's side, try again at once", "drover retry POOL")
	replace     = run("Replace it now, creating the new Machine first", "drover replace MACHINE")
	follow      = run("Follow the pool", "drover rollout status POOL")
	undo        = run("If an edit of the template caused it, go back", "drover rollout undo POOL")
	abandon     = run("If the deletion can never finish, abandon the Machine", "drover abandon MACHINE")
	editPool    = run("Correct the template", "kubectl edit POOL")
	editSecret  = run("Put working credentials in the Secret, in base64", "kubectl edit SECRET")
	seeNode     = run(inTheWorkloadCluster+"look at the Node's conditions", "kubectl describe node NODE")
	backUp      = run("After a fix, try again at once", "drover etcd snapshot CLUSTER")
	declareGone = say("If the cluster is gone for good, set its spec.gone, so that deletions skip the drain.")
	seeConsole  = say("Read the server's console log, or /var/log/cloud-init-output.log on it.")
	seeJoinPath = say("Check that the image runs cloud-init, and that the server reaches the package mirror and the cluster's join endpoint.")
)

var topics = []topic{
	{"The cloud and its account", []entry{
		{v1.ReasonInvalidConfiguration, "Drover or the cloud refuses something in the spec. The message names the field or quotes the cloud.", probes,
			steps(say("Correct what the message names."), undo, retry)},
		{v1.ReasonInsufficientCapacity, "The cloud has no server of that type in that zone now.",
			"It tries the other types and zones at once. If all are sold out, it keeps trying, up to 2 minutes apart.",
			steps(say("List more instance.types or instance.zones, which replaces no running Machine."), run("Edit the pool", "kubectl edit POOL"))},
		{v1.ReasonQuotaExceeded, "The cloud account is at one of its limits.", probes,
			steps(say("Ask the cloud to raise the limit, or delete something that counts toward it. A rollout with maxSurge: 0 and maxUnavailable: 1 needs no spare server."),
				run("Look for servers that nothing uses", "drover orphans ACCOUNT"), retry)},
		{v1.ReasonUnauthorized, "The cloud rejects the credentials, or they lack a permission.",
			"It creates, deletes and repairs nothing with them, and uses a changed Secret immediately.",
			steps(say("Check that the key has not expired, and that the cloud allows it from Drover's address."), editSecret)},
		{v1.ReasonThrottled, "The cloud has asked Drover to slow down.", "It slows every call of the account, and sends deletes first.",
			steps(say("If this lasts, give Drover a key of its own, and use one CloudAccount for each cloud account."))},
		{v1.ReasonCloudUnavailable, "The cloud's API fails or does not answer.", "It keeps trying, and does not treat any server as lost.",
			steps(say("If this lasts, look at the account's endpoint or libvirt hosts, Drover's route to them, and the cloud's status page."))},
		{v1.ReasonAccountChanged, "The credentials are for another cloud account than the one that holds the servers.",
			"It does nothing to those servers, and does not treat them as lost.",
			steps(say("Restore the earlier credentials. To move, make a second CloudAccount and change the template's accountName."), editSecret,
				say("If the old account is closed, delete its Machines and use drover abandon on each."))},
		{v1.ReasonAccountNotFound, "The CloudAccount that accountName names does not exist in this namespace.", waitsForEdit,
			steps(say("Create the CloudAccount, or correct accountName."), run("List the accounts", "kubectl get dca"))},
		{v1.ReasonSecretNotFound, "A Secret that the spec names does not exist in this namespace.", waitsForEdit,
			steps(say("Create the Secret that the message names, or correct the name."), run("List the Secrets", "kubectl get secrets"))},
		{v1.ReasonConnecting, "The cloud or the cluster has not responded yet.", "It shows the outcome within a minute.", steps(wait)},
		{ReasonOrphans, "Servers, or resources such as volumes, networks or load balancers, carry Drover's tags and have no Machine or cluster. They may be billed.",
			"It only reports them, except that it destroys servers if the account's orphans.policy is Delete.",
			steps(run("List them", "drover orphans ACCOUNT"), run("Unless a restore is under way, destroy the servers", "drover orphans ACCOUNT --delete"))},
	}},
	{"A Machine's server", []entry{
		{v1.ReasonWaitingToCreate, "The Machine is waiting for its turn to create a server.", "It creates 1, then 2, then 4 or more servers at once, as the cloud accepts them. After a failure it creates one at a time.",
			steps(wait, run("If this lasts, see what blocks the pool", "drover why POOL"))},
		{v1.ReasonCreating, "Drover has asked the cloud for a server.", "It records the cloud's reply, and then waits for the server to start.", steps(wait)},
		{v1.ReasonCreateUnsettled, "The cloud's reply to the create request was lost, so the server may or may not exist.",
			"It does not ask again, and uses the server if it appears. After a minute the pool creates another Machine, if maxSurge allows.",
			steps(say("Wait, and do not create the server by hand. The account's createSettleTimeout sets how long this takes."))},
		{v1.ReasonCreateUnconfirmed, "The reply to the create request was lost, and no server appeared.",
			"Its pool makes another Machine. If the server turns up within a day, Drover deletes it.",
			steps(say("If the Machine has no pool, delete it and apply it again. If this repeats, look at the cloud's status page."))},
		{v1.ReasonInstanceStarting, "The cloud is starting the server.", "It waits. A Machine that is not Ready within nodeStartupTimeout is replaced.",
			steps(say("Wait. If this lasts, look at the server in the cloud's own console."))},
		{v1.ReasonInstanceStopped, "The cloud reports the server as off.", "After the health check's timeout, it starts the server once. If that does not help, it replaces the Machine.",
			steps(say("Start the server in the cloud, and find out who stopped it."), replace,
				run("If it is off on purpose, keep Drover from repairing it", "kubectl annotate MACHINE "+v1.AnnotationSkipRepair+"=true"))},
		{v1.ReasonRestoring, "The control plane is being rebuilt from a backup. The message names the step.",
			"It deletes the old members, brings up one new member from the backup, and lets the pool grow back. It does not replace that member just because it is unresponsive.",
			steps(run("Follow it", "drover etcd restore CLUSTER"), say("If the new member's console shows a failure, fix the cause and delete its Machine. The restore continues with a new one."))},
		{v1.ReasonRestoreRefused, "The controller did not carry out a restore. The message says why.", "Nothing more. It does not try again by itself.",
			steps(run("Fix the cause, and try again", "drover etcd restore CLUSTER"), say("To dismiss it, remove spec.restore."))},
		{v1.ReasonInstanceFailed, "The cloud reports an error on the server.", repairsIt, steps(say("Look at the server in the cloud's own console."), replace)},
		{v1.ReasonInstanceUnknown, "The cloud cannot tell the server's state, or has stopped listing it.",
			"It asks again. It treats the server as lost only when two lookups by its id confirm that, and its Node is not Ready.",
			steps(say("Wait. If this lasts, look at the server in the cloud's own console."))},
		{v1.ReasonInstanceLost, "The server no longer exists, and Drover did not delete it.", "Its pool replaces the Machine.",
			steps(say("Find out from the cloud's audit log who deleted it. If the Machine has no pool, delete it and apply it again."))},
		{v1.ReasonInstanceNotOwned, "The Machine's spec points at a server that does not carry its id.", "It never touches that server.",
			steps(say("Delete the Machine, which leaves the server alone, and apply it again without spec.providerID."))},
		{v1.ReasonInstanceUntagged, "The server has none of Drover's tags, and Drover did not see them go. It may have been retained before a restore.",
			"It does not repair or delete that server. A deleted Machine waits, which holds a rollout up. One that came from a backup goes, and leaves the server.",
			steps(run("If the server is still Drover's, have its tags put back", "kubectl annotate MACHINE "+v1.AnnotationRetag+"=true"),
				say("If the server was retained, delete its Machine and run drover abandon on it. The server and its Node stay."))},
		{v1.ReasonInstanceInterrupted, "The cloud is taking the server back.", "The pool drains the Node and creates a replacement immediately.",
			steps(say("If this happens too often, list more instance.types, or put OnDemand first in capacityTypes."))},
		{v1.ReasonDuplicateInstance, "A second server carries the Machine's tags.",
			"If Drover created that server by mistake, it drains and deletes it. It keeps one that belongs to another Machine, was retained, or had the tags copied onto it.",
			steps(say("If the tags were copied, put that server's own tags back, or remove those that start with drover-."))},
		{v1.ReasonDuplicateIdentity, "The object has the spec.id of another, as a copied manifest does.", "It does nothing for the copy.",
			steps(say("Delete the copy, which deletes nothing else, and apply it again without the fields that the message names."))},
		{v1.ReasonRestored, "The object came from a backup.", "It creates and deletes nothing until each of the pool's servers has its Machine. After 2 minutes it recreates the Machines that the backup lacks.",
			steps(say("Finish the restore."),
				run("If some servers still have no Machine, continue and leave them as orphans", "kubectl annotate POOL "+v1.AnnotationReleaseRestore+"=true"))},
	}},
	{"A Machine's Node and its repair", []entry{
		{v1.ReasonNodeNotJoined, "No Node has registered for the server. That is normal in its first minutes.",
			"It replaces a Machine that is not Ready within nodeStartupTimeout, which is 20 minutes unless set, or 60 on bare metal.", steps(seeConsole, seeJoinPath)},
		{v1.ReasonNodeNotReady, "The Node is not Ready. On a new one, that usually means that no network plugin runs yet.", repairsIt,
			steps(say("Check the kubelet, the container runtime and the network plugin on the server."), seeNode, replace)},
		{v1.ReasonNodeInitializing, "The Node is Ready, but still has the cloud controller's taint or one of its startupTaints, so it takes no pods.",
			"It does not count the Machine as available, so a rollout removes no old Machine for it.",
			steps(say("Check the cloud controller manager, or the component that should remove the taint. Without a cloud controller, set the cluster's cloudProvider to None. If a startup taint is a mistake, take it out of the template."), seeNode)},
		{ReasonOtherKubelet, "The kubelet's version differs from the Machine's. The image or the user data probably installs its own.", "It only reports this.",
			steps(say("Correct the image or the user data, or set version to what they install."), editPool)},
		{v1.ReasonNodeDeleted, "Someone deleted the Node while its server exists.", repairsIt,
			steps(say("Restart the kubelet on the server, so that it registers again."), replace)},
		{v1.ReasonNodeUnhealthy, "The Node has a condition that the health check lists.", repairsIt,
			steps(say("Fix what the condition reports, or change the MachineHealthCheck."), seeNode, replace)},
		{ReasonSelectsNothing, "The health check applies to no Machine. Its selector matches none, or other checks take precedence.", "Machines without a health check get the default repair policy.",
			steps(run("Compare its selector with the Machines' labels", "kubectl get dma --show-labels"), run("Correct the selector", "kubectl edit OBJECT"))},
		{v1.ReasonRebootRequested, "Someone has asked for a reboot.",
			"It drains the Node, reboots the server, and uncordons the Node once that is back. A pool reboots no more at once than its maxUnavailable, or one.",
			steps(easeBudget, say("To cancel a reboot that has yet to be sent, remove the annotation drover.dev/reboot from the Machine."))},
		{v1.ReasonNodeStartupTimeout, "The Machine did not become Ready in time. The template may be to blame.",
			"The pool replaces such Machines one at a time, from 1 minute to 1 hour apart, until one joins.",
			steps(seeConsole, seeJoinPath, undo, run("After a fix elsewhere, try again at once", "drover retry POOL"))},
		{v1.ReasonVersionSkew, "Workers would be newer than their control plane, or the control plane would be downgraded, skip a minor version, or get too far ahead of its workers.",
			"It creates no server of that version. A control plane keeps its current version.",
			steps(say("Upgrade the control plane first, one minor version at a time, or correct the version."), editPool)},
		{v1.ReasonTooManyUnhealthy, "More of a pool's Machines are unhealthy than maxUnhealthy allows.", "It suspends repair in that pool, because the Machines probably share one cause.",
			steps(say("Look for that cause: the network, the control plane, a DaemonSet. To repair anyway, raise maxUnhealthy in a MachineHealthCheck."), replace)},
		{v1.ReasonZoneSilent, "Most Nodes of a zone have stopped reporting, although their servers are running. That suggests a network problem.", "It suspends repair in that zone until Nodes report again.",
			steps(say("Check the network between that zone and the control plane. To leave the zone, take it out of instance.zones."))},
		{v1.ReasonOverlapping, "Two MachineHealthChecks select the same Machine.", "It applies the one whose name sorts first.",
			steps(run("Narrow the selector of one", "kubectl get dmhc"))},
	}},
	{"Deletion", []entry{
		{v1.ReasonDeleting, "The object is being deleted.", "It removes the server, then the Node, then the object.",
			steps(say("Wait. If the server is locked in the cloud, unlock it."), abandon)},
		{v1.ReasonWaitingForHook, "A lifecycle hook blocks the deletion.", "It waits, without a limit, until the hook is removed from the Machine.",
			steps(say("Check the hook's owner."), run("If the owner is gone, remove the hook from spec.lifecycleHooks", "kubectl edit MACHINE"))},
		{v1.ReasonDraining, "Pods are leaving the Node.", "It deletes the server once they are gone, or when drainTimeout has passed.", steps(wait)},
		{v1.ReasonDrainBlocked, "Some pods cannot leave the Node. The message names them, and what blocks them.",
			"It keeps trying until drainTimeout, or for ever if that is unset. The Machine counts toward maxSurge meanwhile.",
			steps(easeBudget,
				run("Set a drainTimeout in the template, which also applies to Machines that are being deleted", "kubectl edit POOL"))},
		{v1.ReasonFencing, "The Node has not reported for the health check's timeout, so it cannot be drained.",
			"It powers the server off, and marks the Node out of service so that its pods and volumes move. Then it deletes the server.", steps(wait)},
		{v1.ReasonWaitingForVolumes, "Volumes are still attached to the drained Node.", "It waits until volumeDetachTimeout, or for ever if that is unset.",
			steps(run(inTheWorkloadCluster+"check the CSI driver and its attachments", "kubectl get volumeattachments"),
				run("Or set a volumeDetachTimeout in the template", "kubectl edit POOL"))},
		{v1.ReasonInUse, "The object or one of its Secrets was deleted, but pools or Machines still need it. They are not deleted with it.",
			"It keeps those pools working. The deletion finishes when they and their Machines are gone.",
			steps(run("If the delete was a mistake, cancel it", "drover undelete OBJECT"), run("Otherwise find the pools and Machines that use it, and delete them", "drover status"))},
	}},
	{"Pools and rollouts", []entry{
		{v1.ReasonScalingUp, "Fewer Machines are available than the pool wants.", "It brings them up. Each counts once it has been able to take pods for minReadySeconds.", steps(wait, follow)},
		{v1.ReasonScalingDown, "The pool has more Machines than it wants.", "It drains and deletes them.", steps(wait, follow)},
		{v1.ReasonRollingOut, "Outdated Machines are being replaced.", "It continues within maxSurge and maxUnavailable.",
			steps(wait, follow, run("To stop it", "drover rollout pause POOL"))},
		{v1.ReasonOutsideWindow, "No maintenance window is open.", "It continues the rollout when the next one opens. Scaling and repair do not wait.",
			steps(say("Wait, change spec.maintenanceWindows, or use drover replace on a Machine that cannot wait."))},
		{v1.ReasonWaitingForDelete, "The pool's strategy is OnDelete, and some Machines are outdated.", "It replaces each only when you say so.",
			steps(say("Use drover replace on each, or delete it."), run("List them", "drover status --all"))},
		{v1.ReasonNoFreeAddress, "The pool needs another Machine, but all of its fixed addresses are in use.", "It creates no Machine without an address, and removes no more than maxUnavailable allows.",
			steps(say("Add an address to instance.addresses. For a rollout, maxSurge: 0 with maxUnavailable: 1 also works."))},
		{ReasonReplaceRequested, "Someone has asked for the Machine to be replaced.", "Its pool removes it once its replacement is available. With maxSurge: 0, it removes it as soon as maxUnavailable allows.",
			steps(run("See the pool's progress, or what blocks it", "drover why POOL"), run("To cancel it", "kubectl annotate MACHINE "+v1.AnnotationReplaceMachine+"-"))},
		{v1.ReasonProtected, "An annotation protects a Machine that would otherwise be replaced or removed.", "It leaves that Machine, and still repairs it.",
			steps(say("When the Machine can be removed, remove its annotation " + v1.AnnotationDoNotDisrupt + "."))},
		{v1.ReasonPaused, "Someone has paused a rollout or a cluster, or has turned repair off with maxUnhealthy: 0.", "It suspends that action, and still updates the status.",
			steps(say("Undo the setting that the message names: spec.paused, or maxUnhealthy. For a pool, drover rollout resume does it."))},
		{v1.ReasonProgressDeadlineExceeded, "The pool has made no progress for progressDeadlineSeconds.", "It keeps trying or, under onFailure: Revert, goes back to the last good revision.",
			steps(say("Deal with the cause that the message quotes."), undo, run("After a fix elsewhere, try again at once", "drover retry POOL"))},
		{v1.ReasonReverted, "The template's rollout stalled, and the pool has onFailure: Revert.", "It scales and repairs from the last good revision until the template is edited.",
			steps(say("Correct the template. The condition Stalled has the cause."), undo, run("After a fix elsewhere, try the template again", "drover retry POOL"))},
		{v1.ReasonDisruptionLimit, "As many of the cluster's Machines are out of service as its maxDisrupted allows.", "It replaces the next Machine when one of them has recovered or been replaced.",
			steps(say("If the Machine that the message names is not recovering, repair or delete it, or raise maxDisrupted."), run("See all that are out of service", "drover status"))},
		{v1.ReasonTemplateChanged, "The Machine was made from an earlier template.", replacesIt, steps(wait, follow, replace)},
		{v1.ReasonPlacementUnlisted, "The template no longer lists the Machine's type, zone or capacity type.", replacesIt,
			steps(say("Wait, or list it again to keep the Machine."), follow)},
		{v1.ReasonRestartRequested, "The server is older than the pool's restartAfter.", "The pool replaces it within maxSurge and maxUnavailable. A pause or a maintenance window delays that.", steps(wait, follow)},
		{v1.ReasonMaxAgeReached, "The server is older than the pool's maxAge.", "The pool replaces it within maxSurge and maxUnavailable. A pause or a maintenance window delays that.", steps(wait, follow)},
		{v1.ReasonUncountedMachines, "Machines that the pool did not make, such as restored ones, take it above its replicas.", "It creates, deletes and changes nothing in the pool until you decide.",
			steps(run("To keep them all, raise spec.replicas", "kubectl edit POOL"), say("Or delete the Machines that you do not want."),
				run("Or let the pool choose which go", "kubectl annotate POOL "+v1.AnnotationAllowScaleDown+"=true"))},
		{v1.ReasonAdopting, "The pool is making Machines for the Nodes in its spec.adopt, or has just made this one.", "It records each server in a Machine, and then tags it. It creates no server in their place.", steps(wait)},
		{v1.ReasonAdoptionRefused, "Drover will not take over the servers of some Nodes in spec.adopt. The message and status.refusedNodes say why.",
			"It leaves those servers untouched, reserves a replica for each, and looks again every 10 seconds.",
			steps(say("Do what the message says, or take the name out of spec.adopt."), editPool)},
		{v1.ReasonUpdating, "An edit of the template's tags, firewalls or security groups has not been applied to a server yet.",
			"It changes the account's servers one at a time, each once it is running or stopped.", steps(wait, follow)},
		{v1.ReasonUpdateFailed, "The cloud rejected an edit of a server's tags, firewalls or security groups. The message has its error.",
			"The servers keep serving. It tries one at a time, up to a minute apart.",
			steps(say("Correct the tag or group that the message names, or give the account the right to change it."), editPool, undo)},
		{v1.ReasonDrifted, "Someone has changed the server's type, image, firewalls or security groups in the cloud.",
			"With onDrift: Repair it restores the firewalls or groups, and replaces the Machine if the type or image changed. Otherwise it only reports this.",
			steps(say("Undo the change in the cloud, or set the pool's onDrift to Repair."), replace)},
		{v1.ReasonPoolNotFound, "The Machine's pool does not exist, as after a delete with --cascade=orphan or during a restore.",
			"It keeps the server, and nothing replaces it. A new pool of the same name and cluster adopts the Machine.",
			steps(say("Apply the pool again, or delete the Machine."))},
	}},
	{"Workload clusters", []entry{
		{v1.ReasonClusterUnreachable, "The Machine's cluster cannot be used, so the state of its Node is not known.", reconnects,
			steps(run("See what fails", "drover why CLUSTER"), declareGone)},
		{v1.ReasonClusterSlow, "The cluster answers, but takes seconds over each write. Most often an admission webhook does not answer.", "It waits for each write, so joins and drains are slow, but finish.",
			steps(run(inTheWorkloadCluster+"look for a webhook whose service is down", "kubectl get validatingwebhookconfigurations,mutatingwebhookconfigurations"))},
		{v1.ReasonClusterNotFound, "The WorkloadCluster that clusterName names does not exist in this namespace.", waitsForEdit,
			steps(say("Create the WorkloadCluster. A pool's clusterName cannot be changed, so to correct it, delete the pool and apply it again."),
				run("List the clusters", "kubectl get dwc"))},
		{v1.ReasonClusterChanged, "The kubeconfig points to a different cluster from the one that Drover first reached.",
			"It creates, drains, repairs and deletes nothing until the first one is back.",
			steps(say("Restore the earlier kubeconfig. For a rebuilt cluster, make a new WorkloadCluster with pools of its own."), declareGone)},
		{v1.ReasonRecovering, "The object is new, but existing servers may belong to it. This happens when you apply manifests again after losing a management cluster.",
			"It creates and deletes nothing. It takes the servers back once the cluster's Nodes or a backup confirm that they belong to it.",
			steps(say("Apply all of the manifests, with their Secrets. If this lasts, do what the message says."))},
		{v1.ReasonManagedElsewhere, "The Drover of another management cluster holds the cluster's Lease. The message names it.",
			"It changes nothing until that Lease has not been renewed for a minute. Deleting objects here meanwhile does not delete their servers.",
			steps(say("To keep the other Drover, delete the objects here. To switch to this one, use drover move, or stop the other permanently."))},
		{v1.ReasonClusterGone, "The cluster's spec.gone is set.", "It creates nothing for the cluster, and deletes the servers of deleted Machines without a drain.",
			steps(say("Delete the cluster's pools and then the cluster, or unset spec.gone if it is back."))},
		{v1.ReasonInvalidKubeconfig, "The kubeconfig cannot be read, or names a program or a file, which Drover refuses.", waitsForEdit,
			steps(say("Put a kubeconfig that holds its own credentials and CA under the Secret's key value."), editSecret)},
		{v1.ReasonDNSFailed, "The name of the cluster's API server does not resolve.", reconnects,
			steps(say("Check the server in the kubeconfig, and DNS where Drover runs."), declareGone)},
		{v1.ReasonConnectFailed, "No TCP connection can be made to the cluster's API server.", reconnects,
			steps(say("Check that the API server and its load balancer are up, and that firewalls let Drover through."), declareGone)},
		{v1.ReasonTLSFailed, "The handshake with the API server fails, or its certificate does not verify.", reconnects,
			steps(say("Check the kubeconfig's certificate-authority-data, and the names and dates in the server's certificate."))},
		{v1.ReasonNoAnswer, "The API server accepts connections, but does not respond, or returns errors.", reconnects,
			steps(say("Check the load on the API server and its etcd, and the backends of its load balancer."), declareGone)},
		{v1.ReasonCredentialsRejected, "The cluster rejects the kubeconfig's token or certificate, which may have expired.", reconnects,
			steps(run(inTheWorkloadCluster+"make a new token", "kubectl -n drover-system create token drover --duration=8760h"), editSecret)},
		{v1.ReasonPermissionDenied, "Drover's account in the cluster lacks the permission that the message names.", waitsForEdit,
			steps(run(inTheWorkloadCluster+"apply Drover's permissions", "drover install --workload | kubectl apply -f -"))},
		{v1.ReasonPrerequisitesMissing, "The cluster lacks something that kubeadm join needs.", "It blocks nothing, so servers start and then fail to join. It checks again every minute.",
			steps(say("Add what the message lists. On a cluster that kubeadm did not make, use bootstrap.userData instead."))},
		{v1.ReasonCertificatePending, "A kubelet asks for a serving certificate with a name or address that the cloud does not report.",
			"It leaves the request pending, so kubectl logs and exec may fail on that Node.",
			steps(say("If the address is right, add its range to the cluster's servingCertificates.extraAddressRanges, or approve the request by hand."))},
		{v1.ReasonBuilding, "The cluster's network or load balancer is not finished.", "It builds them step by step. Machines wait for the network.",
			steps(say("Wait. If this lasts, look in the cloud at the resource that the message names."))},
		{v1.ReasonRemoved, "All that Drover built for a deleted cluster is gone.", "It finishes deleting the WorkloadCluster.", steps(wait)},
	}},
	controlPlaneTopic,
	{"Backups of etcd", []entry{
		{v1.ReasonNoBackupYet, "The cluster has backups set up, and the first is not made yet.", "It makes one as soon as etcd answers.", steps(wait)},
		{v1.ReasonStoreFailed, "The S3 store is down or full, or refuses a call. The message quotes it.", retriesBackup,
			steps(say("Check spec.controlPlane.backup.s3, its Secret, and the bucket's quota and policy."), backUp)},
		{v1.ReasonSnapshotFailed, "etcd has no leader, or no member returned a complete snapshot.", retriesBackup,
			steps(run("See the members' status", "drover status CLUSTER"), backUp)},
		{v1.ReasonBackupDamaged, "A backup failed verification, or has been truncated since.",
			"It does not count that backup, and keeps the good ones. A later backup removes the damaged one.",
			steps(run("See which backups are good", "drover etcd list CLUSTER"), say("Look for a fault in the store, or in a proxy in front of it."))},
		{v1.ReasonWrongBackupKey, "The Secret with the backups' key is missing or unreadable, or its key cannot decrypt a backup.",
			"It prunes nothing. If the Secret holds a key, it continues to back up with that key.",
			steps(say("Put your copy of the key in the Secret, under value. It may hold several keys, one on each line."),
				say("If the key is lost, put a new one from age-keygen there, and delete the earlier backups from the store."))},
		{v1.ReasonWaitingForBackup, "An upgrade waits for a backup of etcd.", "It makes the backup at once, and lets the Machine join when that is verified.",
			steps(say("Wait. If the message reports a problem with backups, fix it."), run("To upgrade without one", "kubectl annotate MACHINE "+v1.AnnotationSkipBackup+"=true"))},
	}},
	{"Drover itself", []entry{
		{v1.ReasonWriteRefused, "The management cluster rejected one of Drover's writes, or timed out. The message quotes a quota, a policy, a webhook or a size limit.",
			"It tries one such write at a time, up to 30 seconds apart, and continues with all other work.",
			steps(say("Change what the message names, or exempt Drover's service account from it."), run("Look at the quotas", "kubectl describe resourcequotas"))},
		{ReasonNotObserved, "The object's status is older than its spec. If that lasts more than seconds, Drover is not running or does not watch this namespace.",
			"Nothing, while it does not run. Servers and Nodes keep running.",
			steps(say("Look at Drover's pods and log in its namespace, which is drover-system unless you chose another, and at its --watch-namespaces."))},
	}},
}
