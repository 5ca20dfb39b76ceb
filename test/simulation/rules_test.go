package simulation

import "slices"

// mutations follow the rules in docs/architecture.md, part by part.
var mutations = slices.Concat(createRules, destroyRules, initRules, recoveryRules, quorumRules)

const (
	protocolFile = "model/lifecycle/protocol.go"
	evidenceFile = "model/destroy/evidence.go"
	remedyFile   = "model/remediation/remedy.go"
)

var createRules = []mutation{
	breaks("look before a create", "TestASnapshotFromBeforeTheCreateFindsItsServer",
		instead(protocolFile, "for _, instance := range found {", "found = nil")),
	breaks("record the attempt before sending", "TestAnAttemptThatCannotBeRecordedIsNotSent",
		cut{"controller/machine/launch.go", "\tticket.Send(spec)\n", "if !BROKEN {\nticket.Send(spec)\n}\n"},
		cut{"controller/machine/launch.go", "= userData, prepared\n", "= userData, prepared\nif BROKEN {\nticket.Send(spec)\n}\n"}),
	breaks("send once", "TestACreateWithoutAnAnswerIsNotRepeated",
		cut{"cloud/vultr/driver.go", "api.SetRetryLimit(0)", "api.SetRetryLimit(0)\nif BROKEN {\napi.SetRetryLimit(3)\n}"}),
	breaks("write conditionally", "TestTwoLeadersRecordOneAttempt",
		instead("runtime/kube/write.go", "err := write(client.MergeFromWithOptions(", "return write(client.MergeFrom(before))")),
	breaks("bind only the attempt's own instance", "TestAnotherAttemptsServerIsNotBound",
		cut{protocolFile, "instance.Owner.Attempt == string(attempt.ID) }); i >= 0", "BROKEN || instance.Owner.Attempt == string(attempt.ID) }); i >= 0"}),
	breaks("act only under the attempt's account", "TestAnotherAccountsKeyLosesNoServer",
		when("model/inventory/view.go", "identity == v.Identity"), unless("runtime/account/registry.go", "len(strangers) > 0")),
	breaks("only a refusal allows a new attempt", "TestACreateWithoutAnAnswerIsNotRepeated", when(protocolFile, "sent.Failure.Refused")),
	breaks("not found is lag until the settle timeout", "TestEarlyMissesNeverCountTowardALoss", when(protocolFile, "s.everSeen() || !s.Now.Before(s.deadline())")),
	breaks("write Discarding before the delete", "TestAServerThatFailsToStartIsDiscardedFirst",
		cut{protocolFile, "instance != nil && instance.State == cloud.Failed:\n",
			"instance != nil && instance.State == cloud.Failed:\nif BROKEN {\nreturn Step{Destroy: []string{instance.ID}, FastPoll: true}\n}\n"},
		cut{"controller/machine/controller.go", "r.callCloud(ctx, s, d, false)", "r.callCloud(ctx, s, d, BROKEN)"}),
	breaks("replace an abandoned Machine", "TestAServerThatShowsAfterItsMachineWentIsDeleted",
		instead(protocolFile, `return s.amend(v1.OutcomeAbandoned, ""`, `return s.amend(v1.OutcomeRefused, "", model.Cause{Reason: v1.ReasonCloudUnavailable})`)),
	breaks("remember an unsettled attempt", "TestAServerThatShowsAfterItsMachineWentIsDeleted", unless("controller/machine/deletion.go", "d.Remember && s.Account != nil")),
	breaks("read the Machine before a delete", "TestAHookThatTheCacheLacksHoldsTheDelete",
		instead("controller/machine/instance.go", "latest, err := kube.Find[v1.Machine](ctx, r.Live,", "return true, nil")),
	breaks("read the Machines before an orphan's delete", "TestAMachineThatTheCacheLacksKeepsItsServer",
		instead("controller/cloudaccount/sweep.go", "machines, err := kube.Machines(ctx, r.Live, kube.ByID,", "return true, nil"),
		instead("runtime/stray/stray.go", "machines, err := kube.Machines(ctx, s.Live, kube.ByAccount,", "return true, nil")),
	breaks("confirm a loss twice", "TestOneMissIsNoLoss", cut{protocolFile, "case bound.Misses >= 2:\n", "case BROKEN || bound.Misses >= 2:\n"}),
	breaks("hold a copy", "TestDeletingACopiedMachineSparesTheServer", when("controller/machine/observe.go", "model.Stamped(m)")),
}

var destroyRules = []mutation{
	breaks("current intent: the template counts", "TestSafeguardsCountPastAStaleCache",
		cut{"model/lifecycle/snapshot.go", "revision.Intended(s.Machine, s.Pool)", "revision.Intended(s.Machine, map[bool]v1.Pool{false: s.Pool}[BROKEN])"}),
	breaks("current intent: read past the cache", "TestRetainDuringADrainLeavesTheNodeAsItWas",
		instead("controller/machine/observe.go", "pool, err := kube.PoolOf(ctx, r.Live,", "return kube.PoolOf(ctx, r.Client, m)")),
	breaks("current intent: until the call is sent", "TestADeleteThatWaitsForItsTurnIsWithdrawn", unless("runtime/account/destroy.go", "r.queued != nil")),
	breaks("current intent: until an orphan's call is sent", "TestAnOrphansDeleteThatWaitsForItsTurnIsWithdrawn",
		unless("controller/cloudaccount/sweep.go", "!live.Followed(instance.Owner.Machine)")),
	breaks("drain first: again once uncordoned", "TestAnOrphansDeleteThatWaitsForItsTurnIsWithdrawn",
		cut{"runtime/drain/drain.go", "node.UID, node.Spec.Unschedulable", "node.UID, !BROKEN && node.Spec.Unschedulable"}),
	breaks("drain first: not on a drain from before a partition", "TestADrainThatEndedBeforeAPartitionDoesNotCountDuringIt",
		unless("model/lifecycle/drain.go", "e.Unasked && s.running()")),
	breaks("fresh evidence: off by a lookup", "TestAServerThatWasSeenStoppedIsStillDrained", instead(evidenceFile, "looked := e.Server.Looked", "return e.SeemsOff()")),
	breaks("fresh evidence: an overdue listing", "TestALongRetryAfterShowsAndHoldsRepair", instead("runtime/account/health.go", "if !s.budget.resumes().After(since) {", "return")),
	breaks("two witnesses: a Ready Node", "TestAReadyNodeOutweighsTheCloud", cut{evidenceFile, "case e.ready():", "case !BROKEN && e.ready():"}, unless(evidenceFile, "slices.ContainsFunc(e.Nodes, model.NodeNotReady)")),
	breaks("two witnesses: a Node that reports", "TestANodeThatIsNotReadyOutweighsTheCloud", unless(evidenceFile, "slices.ContainsFunc(e.Nodes, model.NodeNotReady)")),
	breaks("drain first: the orphans of a cluster that has yet to answer", "TestNoRequestDeletesTheOrphansOfAClusterThatHasYetToAnswer", unless("model/inventory/orphans.go", "!cluster.Spec.Gone")),
	breaks("two witnesses: no Node", "TestWithoutANodeGoneMustLast", cut{evidenceFile, "case len(e.Nodes) == 0:", "case !BROKEN && len(e.Nodes) == 0:"}),
	breaks("two witnesses: most of an account", "TestAVanishedAccountIsTheCloudsFault", unless("runtime/account/health.go", "missing > 1")),
	breaks("ours alone: another Machine's", "TestPastedTagsCostNoServer",
		cut{"runtime/account/view.go", "seen.BoundTo = a.bindings()[instance.ID]", "if !BROKEN {\nseen.BoundTo = a.bindings()[instance.ID]\n}"},
		unless("model/destroy/gate.go", "model.NodeReady(node)")),
	breaks("ours alone: retained", "TestARetainedServerThatKeepsItsTagsSurvivesARestore",
		instead("model/inventory/letgo.go", "return slices.Compact(slices.Sorted(slices.Values(append(strings.Fields(account.Annotations[v1.AnnotationRetainedInstances])", "return account.Status.RetainedInstances")),
	breaks("ours alone: retained before a snapshot", "TestAMachineFromAnEtcdSnapshotLeavesItsRetainedServer",
		cut{"model/lifecycle/ownership.go", "case s.View.SawTags,", "case BROKEN, s.View.SawTags,"}),
	breaks("drain first: orphans", "TestAnOrphanIsDrainedAndItsNodeRemoved", cut{"runtime/stray/stray.go", "c.Drained = s.Seen.Delete.Worked ||", "c.Drained = BROKEN || s.Seen.Delete.Worked ||"}),
	breaks("drain first: a Node that the cache lacks", "TestANodeThatTheCacheLacksIsDrained", unless("controller/machine/node.go", "lifecycle.MayHaveUnseenNode(&s.Snapshot, d)")),
	breaks("drain first: an orphan's Node that the cache lacks", "TestAnOrphanWhoseNodeTheCacheLacksIsDrained", unless("runtime/stray/stray.go", "!unseen.None()")),
	breaks("drain first: an orphan that is starting", "TestAnOrphanThatIsListedAsStartingIsDrained", unless("model/destroy/evidence.go", "node.Name == server.Name"), unless("model/destroy/evidence.go", "server.State == cloud.Starting")),
	breaks("drain first: a restored worker", "TestAWorkerFromABackupOfTheInitIsStillDrained", when("model/lifecycle/member.go", "!wasRestored(s.Machine, s.Pool)")),
	breaks("drain first: a Node without a known address", "TestANodeThatJoinsBeforeItsAddressIsKnownIsDrained", unless("model/lifecycle/link.go", "s.namedMayBeOurs()")),
	breaks("drain first: a Node behind a partition", "TestANodeThatJoinedBeforeItsServerShowedIsDrainedAfterAPartition", unless("model/lifecycle/pods.go", "e.Unasked")),
	breaks("drain first: the live Node", "TestAKubeletThatRegistersAgainIsDrainedUnderItsNewName", unless("model/lifecycle/link.go", "rank > 0 && !model.NodeSilent(node)")),
	breaks("drain first: no uncordon on an old view", "TestALeaderWithAnOldViewUncordonsNoDrainedNode", unless("controller/machine/node.go", "eviction.Marked(d.Node)")),
	breaks("drain first: reboots", "TestRebootsAreDrainedOneAtATimeAndUncordoned", when("model/lifecycle/reboot.go", "seen.Pods.None()")),
	breaks("fence the silent: after the timeout", "TestADeletedMachineIsFencedOnlyAfterItsTimeout", unless(remedyFile, "record.Fence == nil && now.Before(due)")),
	breaks("fence the silent: unless a brake holds", "TestASilentClusterIsNotFenced", cut{remedyFile, "; !t.brake.None() {", "; !t.brake.None() && !(BROKEN && model.Deleting(t.machine)) {"}),
	breaks("fence the silent: at all", "TestAHungNodeIsFencedAndReplaced", cut{"model/lifecycle/drain.go", "p.Fence = repair.Fence != nil;", "p.Fence = !BROKEN && repair.Fence != nil;"}),
}

const (
	initFile    = "model/quorum/init.go"
	rulesFile   = "model/quorum/rules.go"
	membersFile = "controller/controlplane/members.go"
	growing     = "TestAControlPlaneGrowsAndShrinksOneMemberAtATime"
	upgrading   = "TestAnUpgradeTakesOneMinorVersionAndTheWorkersLast"
	handingOver = "TestADeletedLeaderIsDrainedAndHandsOverBeforeItLeaves"
)

// always has a function of those that begin with this text return the results, in the broken run.
func always(file, signature, results string) cut {
	return cut{file, signature, signature + "\nif BROKEN {\nreturn " + results + "\n}"}
}

const noCause = "model.Cause{}"

var initRules = []mutation{
	breaks("init: only the recorded Machine", growing, cut{"model/lifecycle/userdata.go", "Init: quorum.Founds(", "Init: BROKEN || quorum.Founds("}),
	breaks("init: again only once the server is gone", "TestAnAbandonedFirstServerHoldsTheNextInit",
		always("model/lifecycle/member.go", "func GivesUpServer(s *Snapshot, d Decision) bool {", "true"),
		when("model/lifecycle/member.go", "cluster.Spec.Init.State == v1.InitWithdrawn")),
	breaks("init: not beside a server without a Machine", "TestASnapshotFromBeforeTheInitFindsItsServer", when(initFile, "len(names) == 0")),
	breaks("init: not where a cluster answers", "TestManifestsInAnEmptyManagementClusterInitNothing", cut{"controller/controlplane/init.go", "case probe.Value:", "case !BROKEN && probe.Value:"}),
	breaks("init: withdrawn before its server goes", "TestAFirstServerStaysOnceItsRootsAreSaved", unless(rulesFile, "init.State == v1.InitStarted")),
	breaks("init: not withdrawn once the roots are saved", "TestAFirstServerStaysOnceItsRootsAreSaved", unless("controller/controlplane/init.go", "saved != nil")),
	breaks("init: not withdrawn once it has finished", "TestASnapshotFromDuringTheInitCostsNoCluster", unless("controller/controlplane/init.go", "errors.Is(fetched.Err, workload.ErrTokenGone)")),
	breaks("init: not repaired unless it was watched", "TestASnapshotFromDuringTheInitCostsNoClusterThatIsCutOff", cut{initFile, "case p.Unwatched():", "case !BROKEN && p.Unwatched():"}),
	breaks("drain first: a worker of an init that was not watched", "TestASnapshotFromDuringTheInitCostsNoClusterThatIsCutOff",
		cut{"model/lifecycle/member.go", "return !s.Plane.Unwatched()", "return BROKEN || !s.Plane.Unwatched()"}),
	breaks("init: no orphan goes before the cluster answers", "TestAClusterThatItsObjectsPredateLosesNoServerToTheSweep",
		unless("model/inventory/orphans.go", "!cluster.Spec.Gone"), cut{"model/inventory/orphans.go", "case model.Unborn(cluster):", "case !BROKEN && model.Unborn(cluster):"}, unless("model/inventory/orphans.go", "model.Predates(instance, cluster)")),
	breaks("init: only a bound server counts", "TestAFirstServerThatShowsTooLateIsNotTakenForTheCluster", when("controller/controlplane/init.go", "ended(first, v1.OutcomeAccepted)")),
	breaks("keys: the sealed roots serve one join", growing,
		always("runtime/workload/admission.go", "func Unseal(ctx context.Context, api kubernetes.Interface) error {", "nil")),
	breaks("keys: init's token is revoked", growing, instead("runtime/workload/admission.go", "for _, name := range slices.Backward(names) {", "return nil")),
	breaks("keys: none in user data", growing,
		instead("model/bootstrap/member.go", `if address == "" {`, `files = append(files, file{"/etc/kubernetes/pki/ca.key", "0600", "-----BEGIN PRIVATE KEY-----"})`)),
	breaks("keys: none in a status", growing,
		instead("controller/controlplane/controller.go", "renew, err := r.keepKubeconfig(", "return result{trouble: model.Cause{Reason: v1.ReasonInitHeld, Message: string(roots.Etcd.Private)}}, nil")),
}

const identityFile, recoveryFile = "model/recovery/identity.go", "model/rollout/recovery.go"

var recoveryRules = []mutation{
	breaks("recovery: the id of the Nodes' servers", "TestManifestsThatComeBackInAnyOrderMakeNoSecondFleet", when(identityFile, "len(marked) == 0")),
	breaks("recovery: no id beside servers that may be its own", "TestAClusterThatCannotBeAskedTakesNoIDBesideServersThatMayBeItsOwn", unless(identityFile, "len(names) > 0")),
	breaks("recovery: a pool looks first", "TestGitAloneBringsTheFleetBack", unless(recoveryFile, "len(unclaimed) > 0")),
	breaks("recovery: no sweep of earlier servers", "TestARecoveredClusterSweepsNoServerOfAPoolThatIsLate", unless("model/inventory/orphans.go", "model.Predates(instance, cluster)")),
	breaks("recovery: the load balancer waits", "TestARecoveryTakesNoMemberOutOfTheLoadBalancer", always("model/network/snapshot.go", "func (s *Snapshot) MembersUnknown() bool {", "false")),
	breaks("recovery: the Lease", "TestASecondDroverHoldsUntilTheFirstFallsSilent", unless("model/recovery/lease.go", "unchanged < looksToExpiry")),
}

var quorumRules = []mutation{
	breaks("quorum: one join at a time", growing,
		always(rulesFile, "func (p *Plane) Unsteady(except *v1.Machine) model.Cause {", noCause), when(initFile, "cluster.Status.ControlPlane.Joining == m.Spec.ID")),
	breaks("quorum: a majority after a removal", "TestAHealthyMemberStaysWhileAnotherIsDown",
		unless(rulesFile, "healthy < majority(voters-1)"), cut{rulesFile, "case p.awaitsSuccessor(member):", "case !BROKEN && p.awaitsSuccessor(member):"}),
	breaks("quorum: successors first", "TestMembersThatAreAllDeletedWaitForTheirSuccessors", unless(rulesFile, "lists.Count(lists.Pointers(p.Survey.Members), sound)-1 < majority(replicas)")),
	breaks("quorum: the drain before the member", handingOver,
		unless(rulesFile, "m.Status.Deletion == nil || !m.Status.Deletion.Leaving"), always(rulesFile, "func (p *Plane) UndrainedNode(member *v1.Member) string {", `""`)),
	breaks("quorum: a Node that registers late", "TestAMemberWhoseNodeRegistersAsItLeavesIsDrained", unless(rulesFile, "m.Status.Deletion.DrainEnded == nil")),
	breaks("quorum: a member whose server never shows", "TestAMemberWhoseServerNeverShowsIsDrained",
		unless(rulesFile, "m != nil && member.Healthy"), unless("model/lifecycle/member.go", "model.Either(s.Plane.MemberOf(s.Machine), &v1.Member{}).Healthy")),
	breaks("quorum: a name is not enough", "TestAMachineThatIsGivenAnOrphansNameLeavesItsMemberAlone", unless("model/quorum/plane.go", "p.namesake(member, m)"),
		unless(rulesFile, "m.Status.Deletion.DrainEnded == nil")),
	breaks("quorum: the leader moves first", handingOver,
		cut{membersFile, "\tif member.Leader {", "if !BROKEN && member.Leader {"}, cut{membersFile, "|| member.Leader {", "|| (!BROKEN && member.Leader) {"}),
	breaks("quorum: the member before its server", handingOver,
		always(rulesFile, "off bool) (model.Cause, time.Time) {", noCause+", time.Time{}")),
	breaks("quorum: nothing without a member list", "TestNothingGoesWhileTheMembersCannotBeRead",
		always("model/quorum/survey.go", "func (s Survey) unknown(now time.Time) model.Cause {", noCause)),
	breaks("quorum: a removal is decided again", "TestAPauseThatTheCacheLacksHoldsARemoval",
		cut{membersFile, "kube.Find[v1.WorkloadCluster](ctx, r.Live, model.KeyOf(s.Cluster))", "kube.Find[v1.WorkloadCluster](ctx, r.Live, model.KeyOf(s.Cluster))\nif BROKEN {\ncluster = s.Cluster\n}"}),
	breaks("quorum: a deleted joiner may yet vote", "TestAJoinerThatIsDeletedMayStillComeToVote", unless(rulesFile, "healthy < majority(voters+1)")),
	breaks("quorum: a joining member is never cleared", "TestASlowLearnerIsLeftToJoin",
		unless("model/quorum/plane.go", "hasAddress(m.Status.Addresses, member.Address) && (newest == nil || newest.Spec.Attempt.Time.Before(&m.Spec.Attempt.Time))"), unless(rulesFile, "m.Launched() && p.MemberOf(m) == nil && p.joining(m)")),
	breaks("quorum: a voter without a Machine stays", "TestASnapshotFromBeforeTheyJoinedCostsNoMember", cut{rulesFile, "(doubt || carries(member))", "(doubt || (!BROKEN && carries(member)))"}),
	breaks("quorum: a member's server is no orphan", "TestASnapshotFromBeforeTheyJoinedCostsNoMember",
		always(rulesFile, "addresses []corev1.NodeAddress, now time.Time) model.Cause {", noCause)),
	breaks("quorum: a majority during a reboot", "TestAMemberThatCarriesTheQuorumIsNotRebooted", unless(rulesFile, "healthy-1 < majority(voters) ")),
	breaks("quorum: one reboot at a time", "TestMembersAreRebootedOneAtATime", instead("model/remediation/member.go", "for _, m := range s.Plane.Machines {", "*reboots = 9")),
	breaks("quorum: the workers go first", "TestAControlPlaneOutlastsItsWorkers",
		always("model/quorum/teardown.go", "func (p *Plane) users() (names []string) {", "nil"),
		always("model/quorum/teardown.go", "func (p *Plane) HoldsPool(name string) bool {", "false"), when("model/quorum/teardown.go", "len(p.Workers) == 0")),
	breaks("upgrade: kubeadm's configuration first", upgrading, unless("runtime/workload/admission.go", `config.Data["ClusterConfiguration"] != string(admission.Configuration)`)),
	breaks("upgrade: one minor version", upgrading, unless("model/quorum/version.go", "model.MinorsBehind(oldest.Spec.Version, wanted) > 1")),
	breaks("upgrade: the workers last", upgrading, instead("model/controlplane.go", "return cmp.Or(members.Version, answering)", `return "v1.35.0"`)),
}
