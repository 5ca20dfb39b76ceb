// Package serving decides which of the kubelets' requests for serving certificates to approve.
package serving

import (
	"cmp"
	"fmt"
	"slices"

	certificatesv1 "k8s.io/api/certificates/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/model"
)

// listed is how many pending requests a cluster's status shows.
const listed = 16

// Snapshot is all that one pass over a cluster's requests decides on.
type Snapshot struct {
	Cluster  *v1.WorkloadCluster
	State    model.ClusterState
	Machines []v1.Machine
	// Requests are the undecided ones, if Known. Problem says why they cannot be read.
	Requests []*certificatesv1.CertificateSigningRequest
	Known    bool
	Problem  model.Cause
}

// Decision has a zero Verdict while nothing is known.
type Decision struct {
	Approve []*certificatesv1.CertificateSigningRequest
	Pending []v1.PendingCertificate
	Verdict model.Verdict
}

// Decide judges the requests. It never denies one, as another approver may know better.
func Decide(s Snapshot) Decision {
	switch {
	case s.Cluster.Spec.ServingCertificates.Approval == v1.ApprovalNone:
		return Decision{Verdict: model.True(v1.ReasonNotRequired, "spec.servingCertificates.approval is None")}
	case !s.State.Reachable() && !s.State.Pending:
		return Decision{Verdict: model.Unknown(v1.ReasonClusterUnreachable, "the cluster cannot be asked")}
	case !s.Problem.None():
		return Decision{Verdict: s.Problem.False()}
	case !s.Known:
		return Decision{}
	}
	d, fleet := Decision{Verdict: model.True(v1.ReasonAsExpected, "")}, fleetOf(s.Machines, s.Cluster.Spec.ServingCertificates)
	var ours, others []v1.PendingCertificate
	for _, request := range s.Requests {
		switch machine, objection := fleet.judge(request.Spec); {
		case machine == nil:
			others = append(others, v1.PendingCertificate{Name: request.Name, Reason: sanitize.Message(objection)})
		case objection != "" || !model.Paused(s.Cluster).None():
			ours = append(ours, v1.PendingCertificate{Name: request.Name, Machine: machine.Name, Reason: sanitize.Message(cmp.Or(objection, model.OwnPause.Message))})
		default:
			d.Approve = append(d.Approve, request)
		}
	}
	if d.Pending = slices.Concat(ours, others)[:min(len(ours)+len(others), listed)]; len(ours) > 0 {
		d.Verdict = model.False(v1.ReasonCertificatePending, fmt.Sprintf("request %s of Machine %s: %s", ours[0].Name, ours[0].Machine, ours[0].Reason))
	}
	return d
}
