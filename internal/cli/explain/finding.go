package explain

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

// The reasons that the commands show, and that no condition has.
const (
	// ReasonNotObserved means that an object's status is older than its spec.
	ReasonNotObserved = "NotObserved"
	// ReasonOrphans means that an account holds instances with Drover's tags and no Machine.
	ReasonOrphans = "Orphans"
	// ReasonOtherKubelet means that a Node runs another kubelet than its Machine's version.
	ReasonOtherKubelet = "OtherKubelet"
	// ReasonReplaceRequested means that someone has asked for a Machine's replacement, and its pool has yet to remove it.
	ReasonReplaceRequested = "ReplaceRequested"
	// ReasonSelectsNothing means that a health check governs no Machine.
	ReasonSelectsNothing = "SelectsNothing"
)

// Finding is one thing that is not as it should be with an object.
type Finding struct {
	Ref `json:",inline"`
	// Reason is empty if nothing is wrong.
	Reason  string    `json:"reason,omitempty"`
	Message string    `json:"message,omitempty"`
	Since   time.Time `json:"since,omitzero"`
	// by is the object whose trouble the message repeats, if there is one.
	by v1.ObjectRef
}

func (f Finding) none() bool { return f.Reason == "" }

func findingOf(object metav1.Object, condition string, cause model.Cause) Finding {
	_, conditions, _ := statusOf(object)
	return Finding{Ref: RefOf(object), Reason: cause.Reason, Message: cause.Message, Since: model.Since(conditions, condition), by: cause.By}
}

// fault returns why an object itself is not Ready. A cluster's Machines do not count.
func fault(object metav1.Object) Finding {
	if machine, isMachine := object.(*v1.Machine); isMachine {
		return machineFault(machine)
	}
	_, conditions, observed := statusOf(object)
	switch ready := model.Condition(conditions, v1.ConditionReady); {
	case ready.None():
		return Finding{Ref: RefOf(object), Reason: ReasonNotObserved, Message: "Drover has not looked at it yet", Since: object.GetCreationTimestamp().Time}
	case observed < object.GetGeneration():
		return Finding{Ref: RefOf(object), Reason: ReasonNotObserved, Message: "Drover has not looked at its latest edit yet"}
	case !ready.IsTrue():
		ready.By = causedBy(object)
		return findingOf(object, v1.ConditionReady, ready.Cause)
	}
	return Finding{Ref: RefOf(object)}
}

func causedBy(object metav1.Object) v1.ObjectRef {
	switch o := object.(type) {
	case v1.Pool:
		return o.PoolStatus().CausedBy
	case *v1.WorkloadCluster:
		return o.Status.CausedBy
	case *v1.MachineHealthCheck:
		return o.Status.CausedBy
	default:
		return v1.ObjectRef{}
	}
}

func machineFault(machine *v1.Machine) Finding {
	cause, conditions := model.Trouble(machine), machine.Status.Conditions
	switch {
	case cause.None():
		return Finding{Ref: RefOf(machine)}
	case model.Deleting(machine):
		return Finding{RefOf(machine), cause.Reason, cause.Message, machine.DeletionTimestamp.Time, cause.By}
	case model.Condition(conditions, v1.ConditionReady).IsTrue() && cause == model.Unavailable(machine):
		return findingOf(machine, v1.ConditionAvailable, cause)
	case model.Condition(conditions, v1.ConditionReady).IsTrue():
		return findingOf(machine, v1.ConditionHealthy, cause)
	}
	return findingOf(machine, v1.ConditionReady, cause)
}

// trouble is fault, except that a cluster answers for its Machines too.
func trouble(object metav1.Object) Finding {
	own := fault(object)
	if cluster, isCluster := object.(*v1.WorkloadCluster); isCluster && own.none() {
		if members := model.Condition(cluster.Status.Conditions, v1.ConditionMachinesReady); members.IsFalse() {
			members.By = causedBy(cluster)
			return findingOf(cluster, v1.ConditionMachinesReady, members.Cause)
		}
		if plane := model.Condition(cluster.Status.Conditions, v1.ConditionControlPlaneReady); plane.IsFalse() {
			return findingOf(cluster, v1.ConditionControlPlaneReady, plane.Cause)
		}
	}
	return own
}

func warns(object metav1.Object, condition metav1.Condition) bool {
	bad := false
	switch condition.Type {
	case v1.ConditionReady:
		bad = condition.Status == metav1.ConditionTrue && (condition.Reason == v1.ReasonInUse || condition.Reason == v1.ReasonWriteRefused)
	case v1.ConditionUpToDate:
		bad = condition.Status != metav1.ConditionTrue && !model.Deleting(object)
	case v1.ConditionHealthy, v1.ConditionBastionReady, v1.ConditionJoinable, v1.ConditionCertificatesApproved, v1.ConditionRepairAllowed, v1.ConditionBackedUp, v1.ConditionEtcdRestored, v1.ConditionAddonsReady, v1.ConditionAdopted, v1.ConditionControlPlaneReady:
		bad = condition.Status == metav1.ConditionFalse
	case v1.ConditionStalled, v1.ConditionOverlapping, v1.ConditionDrifted:
		bad = condition.Status == metav1.ConditionTrue
	}
	// One that repeats a Machine's trouble is that Machine's to report.
	if cluster, isCluster := object.(*v1.WorkloadCluster); isCluster && condition.Type == v1.ConditionControlPlaneReady {
		bad = bad && (cluster.Status.ControlPlane.CausedBy.Name == "" || !model.Unborn(cluster))
	}
	return bad
}

// warnings returns what an object shows that does not decide whether it is Ready.
func warnings(object metav1.Object) []Finding {
	var found []Finding
	_, conditions, _ := statusOf(object)
	for _, condition := range conditions {
		if warns(object, condition) {
			found = append(found, findingOf(object, condition.Type, model.Cause{Reason: condition.Reason, Message: condition.Message}))
		}
	}
	add := func(reason, message string) {
		found = append(found, Finding{Ref: RefOf(object), Reason: reason, Message: message})
	}
	switch o := object.(type) {
	case *v1.WorkloadCluster:
		if o.Spec.Paused {
			add(v1.ReasonPaused, "spec.paused stops every action")
		}
	case v1.Pool:
		// While the next try is under way, the Machine says only that.
		if backoff := o.PoolStatus().CreateBackoff; backoff.NextAttempt != nil && !fault(o).none() {
			add(backoff.Reason, "its last create failed: "+backoff.Message)
		}
	case *v1.Machine:
		if repair := o.Status.Repair; repair != nil && repair.Reason != "" && repair.HeldBy != "" {
			add(repair.HeldBy, repair.Next)
		}
		for _, duplicate := range o.Status.Duplicates {
			add(v1.ReasonDuplicateInstance, model.Duplicated(duplicate).Message)
		}
		if other := model.OtherKubelet(o.Spec.Version, o.Status.KubeletVersion); other != "" {
			add(ReasonOtherKubelet, other)
		}
		if replaceRequested(o) {
			add(ReasonReplaceRequested, "it has the annotation "+v1.AnnotationReplaceMachine+", and its pool has yet to remove it")
		}
	case *v1.MachineHealthCheck:
		if fault(o).none() && o.Status.ExpectedMachines == 0 {
			add(ReasonSelectsNothing, "it governs no Machine of WorkloadCluster "+o.Spec.ClusterName)
		}
	case *v1.CloudAccount:
		if o.Status.OrphanCount > 0 {
			add(ReasonOrphans, Plural(int(o.Status.OrphanCount), "instance")+" with Drover's tags and no Machine")
		}
		if o.Status.OrphanedResourceCount > 0 {
			add(ReasonOrphans, Plural(int(o.Status.OrphanedResourceCount), "resource")+", such as a volume or a network, with Drover's mark and no Machine or cluster")
		}
	}
	return found
}

func replaceRequested(machine *v1.Machine) bool {
	return model.Flagged(machine, v1.AnnotationReplaceMachine) && !model.Deleting(machine) && machine.Spec.SetName != ""
}
