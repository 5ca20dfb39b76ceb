// Package serving approves kubelets' requests for serving certificates. It never denies one, as another
// approver may know better.
package serving

import (
	"context"
	"fmt"
	"slices"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/workload"
)

const (
	workers = 16
	// debounce is how long changes of Machines are gathered into one pass.
	debounce = 100 * time.Millisecond
	// listed is how many pending requests a cluster's status shows.
	listed = 16
	// soon is when to come back to a cluster that was busy, and later to one that refused an approval.
	soon  = time.Second
	later = 10 * time.Second
)

// Reconciler judges the requests of each WorkloadCluster.
type Reconciler struct {
	*kube.Env
	Loop     *kube.Loop
	Clusters *workload.ClusterCache
}

// Register adds the controller to the host.
func (r *Reconciler) Register(host kube.Host) error {
	return r.Loop.Run(kube.Controller(host, "servingcertificate").
		For(&v1.WorkloadCluster{}).
		Watches(&v1.Machine{}, kube.OnChange(func(_ context.Context, before, after *v1.Machine) {
			if before == nil || after == nil || running(before) != running(after) ||
				!equality.Semantic.DeepEqual(before.Status.NodeRef, after.Status.NodeRef) || !slices.Equal(before.Status.Addresses, after.Status.Addresses) {
				machine := model.Either(after, before)
				r.Loop.Debounce(model.Sibling(machine, machine.Spec.ClusterName), debounce)
			}
		})),
		workers, r.Reconcile)
}

// outcome is what a pass has to report.
type outcome struct {
	verdict model.Verdict
	pending []v1.PendingCertificate
	again   time.Time
}

// Reconcile makes one pass over a cluster's requests.
func (r *Reconciler) Reconcile(ctx context.Context, key model.Key) (time.Time, error) {
	cluster, err := kube.Find[v1.WorkloadCluster](ctx, r.Client, key)
	if err != nil || cluster == nil {
		r.Loop.SetSize(key, 0)
		return time.Time{}, err
	}
	live := r.Clusters.Cluster(key)
	var result outcome
	switch state, requests := live.State(), live.Requests(); {
	case cluster.Spec.ServingCertificates.Approval == v1.ApprovalNone:
		result.verdict = model.True(v1.ReasonNotRequired, "spec.servingCertificates.approval is None")
	case !state.Reachable() && !state.Pending:
		result.verdict = model.Unknown(v1.ReasonClusterUnreachable, "the cluster cannot be asked")
	case !requests.Problem.None():
		result.verdict = requests.Problem.False()
	case !requests.Known():
		return time.Time{}, nil
	default:
		if result, err = r.decide(ctx, cluster, live, requests.Undecided()); err != nil {
			return time.Time{}, err
		}
	}
	status := &cluster.Status
	before := model.Condition(status.Conditions, v1.ConditionCertificatesApproved)
	err = kube.PatchStatus(ctx, r.Client, cluster, func() {
		status.PendingCertificates = result.pending
		model.SetCondition(&status.Conditions, v1.ConditionCertificatesApproved, result.verdict, cluster.Generation, r.Clock.Now())
	})
	if err == nil && result.verdict.IsFalse() && result.verdict != before {
		r.Warn(cluster, result.verdict.Reason, result.verdict.Message)
	}
	return result.again, err
}

func (r *Reconciler) decide(ctx context.Context, cluster *v1.WorkloadCluster, live *workload.Cluster, requests []*certificatesv1.CertificateSigningRequest) (outcome, error) {
	result := outcome{verdict: model.True(v1.ReasonAsExpected, "")}
	if len(requests) == 0 {
		return result, nil
	}
	machines, err := kube.Machines(ctx, r.Client, kube.ByCluster, model.KeyOf(cluster))
	if err != nil {
		return result, err
	}
	r.Loop.SetSize(model.KeyOf(cluster), len(machines))
	fleet := fleetOf(machines, cluster.Spec.ServingCertificates)
	var ours, others []v1.PendingCertificate
	var honest []*certificatesv1.CertificateSigningRequest
	for _, request := range requests {
		switch machine, objection := fleet.judge(request.Spec); {
		case machine == nil:
			others = append(others, v1.PendingCertificate{Name: request.Name, Reason: cloud.Clean(objection)})
		case objection != "":
			ours = append(ours, v1.PendingCertificate{Name: request.Name, Machine: machine.Name, Reason: cloud.Clean(objection)})
		case cluster.Spec.Paused:
			ours = append(ours, v1.PendingCertificate{Name: request.Name, Machine: machine.Name, Reason: "spec.paused stops every action"})
		default:
			honest = append(honest, request)
		}
	}
	result.pending = slices.Concat(ours, others)[:min(len(ours)+len(others), listed)]
	if len(ours) > 0 {
		result.verdict = model.False(v1.ReasonCertificatePending, fmt.Sprintf("request %s of Machine %s: %s", ours[0].Name, ours[0].Machine, ours[0].Reason))
	}
	if len(honest) == 0 {
		return result, nil
	}
	err = live.Use(ctx, model.Key{}, func(ctx context.Context, api kubernetes.Interface) error { return r.approve(ctx, api, honest) })
	if cause := workload.CauseOf(err); !cause.None() {
		result.verdict, result.again = cause.False(), r.Clock.Now().Add(later)
	} else if err != nil {
		result.again = r.Clock.Now().Add(soon)
	}
	return result, nil
}

// approve is conditional on each request's version, so a request that was made again under its name is spared.
func (r *Reconciler) approve(ctx context.Context, api kubernetes.Interface, requests []*certificatesv1.CertificateSigningRequest) error {
	for _, request := range requests {
		request = request.DeepCopy()
		request.Status.Conditions = []certificatesv1.CertificateSigningRequestCondition{{
			Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue, LastUpdateTime: *model.Time(r.Clock.Now()),
			Reason: "DroverVerified", Message: "It matches a Machine, and what the cloud reports for it.",
		}}
		if _, err := api.CertificatesV1().CertificateSigningRequests().UpdateApproval(ctx, request.Name, request, metav1.UpdateOptions{}); err != nil {
			return fmt.Errorf("approving request %s: %w", request.Name, err)
		}
	}
	return nil
}
