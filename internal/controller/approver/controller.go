// Package approver is the controller that approves kubelets' requests for serving certificates.
package approver

import (
	"context"
	"fmt"
	"slices"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/serving"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/workload"
)

const (
	workers = 16
	// debounce is how long changes of Machines are gathered into one pass.
	debounce = 100 * time.Millisecond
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
			if before == nil || after == nil || serving.Running(before) != serving.Running(after) ||
				!equality.Semantic.DeepEqual(before.Status.NodeRef, after.Status.NodeRef) || !slices.Equal(before.Status.Addresses, after.Status.Addresses) {
				machine := model.Either(after, before)
				r.Loop.Debounce(model.Sibling(machine, machine.Spec.ClusterName), debounce)
			}
		})),
		workers, r.Reconcile)
}

// Reconcile makes one pass over a cluster's requests.
func (r *Reconciler) Reconcile(ctx context.Context, key model.Key) (time.Time, error) {
	cluster, err := kube.Find[v1.WorkloadCluster](ctx, r.Client, key)
	if err != nil || cluster == nil {
		r.Loop.SetSize(key, 0)
		return time.Time{}, err
	}
	live := r.Clusters.Cluster(key)
	s, err := r.observe(ctx, cluster, live)
	d := serving.Decide(s)
	if err != nil || d.Verdict.None() {
		return time.Time{}, err
	}
	verdict, reply := d.Verdict, r.approve(cluster, live, d.Approve)
	if !reply.Done && !reply.Problem.None() {
		verdict = reply.Problem.False()
	}
	status := &cluster.Status
	before := model.Condition(status.Conditions, v1.ConditionCertificatesApproved)
	err = kube.PatchStatus(ctx, r.Client, cluster, func() {
		status.PendingCertificates = d.Pending
		model.SetCondition(&status.Conditions, v1.ConditionCertificatesApproved, verdict, cluster.Generation, r.Clock.Now())
	})
	if err == nil && verdict.IsFalse() && verdict != before {
		r.Warn(cluster, verdict.Reason, verdict.Message)
	}
	return reply.Again, err
}

func (r *Reconciler) observe(ctx context.Context, cluster *v1.WorkloadCluster, live *workload.Cluster) (s serving.Snapshot, err error) {
	requests := live.Requests()
	s = serving.Snapshot{Cluster: cluster, State: live.State(), Known: requests.Known(), Problem: requests.Problem}
	if s.Known {
		s.Requests = requests.Undecided()
	}
	if len(s.Requests) > 0 {
		s.Machines, err = kube.Machines(ctx, r.Client, kube.ByCluster, model.KeyOf(cluster))
		r.Loop.SetSize(model.KeyOf(cluster), len(s.Machines))
	}
	return s, err
}

// approve is conditional on each request's version, so a request that was made again under its name is spared.
func (r *Reconciler) approve(cluster *v1.WorkloadCluster, live *workload.Cluster, requests []*certificatesv1.CertificateSigningRequest) model.Reply {
	if len(requests) == 0 {
		return model.Reply{Done: true}
	}
	versions := lists.Map(requests, (*certificatesv1.CertificateSigningRequest).GetResourceVersion)
	_, reply := workload.Do(live, workload.Call[struct{}]{
		Owner: cluster.UID, Name: "approve a certificate", Version: model.Digest(versions), Done: r.Loop.Waker(cluster),
		Run: workload.Errand(func(ctx context.Context, api kubernetes.Interface) error {
			for _, request := range requests {
				request = request.DeepCopy()
				request.Status.Conditions = []certificatesv1.CertificateSigningRequestCondition{{
					Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue, LastUpdateTime: *model.Time(r.Clock.Now()),
					Reason: "DroverVerified", Message: "It matches a Machine, and what the cloud reports for it.",
				}}
				// After a conflict, the request's event brings another pass.
				if _, err := api.CertificatesV1().CertificateSigningRequests().UpdateApproval(ctx, request.Name, request, metav1.UpdateOptions{}); err != nil && !apierrors.IsConflict(err) {
					return fmt.Errorf("approving request %s: %w", request.Name, err)
				}
			}
			return nil
		}),
	})
	return reply
}
