// Package drain empties a Node one step at a time. No step waits: the caller comes back for the next.
package drain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/workqueue"

	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/eviction"
)

// evictAtOnce keeps a crowded Node quick to drain when each eviction is slow, as behind a dead webhook.
const evictAtOnce = 8

// Step cordons the Node and evicts the pods whose turn it is, unless skipPods is set. Once they are gone, it looks at the volumes.
func Step(ctx context.Context, client kubernetes.Interface, node *corev1.Node, skipPods bool, now time.Time) (progress eviction.Progress, err error) {
	if !skipPods {
		if progress.Pods, err = evictPods(ctx, client, node, now); err != nil || !progress.Pods.None() {
			return progress, err
		}
	}
	progress.Volumes, progress.Partial, err = volumes(ctx, client, node)
	return progress, err
}

func evictPods(ctx context.Context, client kubernetes.Interface, node *corev1.Node, now time.Time) (model.Cause, error) {
	if err := cordon(ctx, client, node); err != nil {
		return model.Cause{}, err
	}
	pods, err := podsOn(ctx, client, node.Name)
	if err != nil {
		return model.Cause{}, err
	}
	sorted := eviction.Sort(pods)
	if sorted.Empty() {
		return model.Cause{}, nil
	}
	failures := make([]error, len(sorted.Evict))
	workqueue.ParallelizeUntil(ctx, evictAtOnce, len(failures), func(i int) { failures[i] = evict(ctx, client, sorted.Evict[i]) })
	blockers := map[string][]string{}
	budgets := map[string][]policyv1.PodDisruptionBudget{}
	for i, pod := range sorted.Evict {
		var refusal apierrors.APIStatus
		switch err := cmp.Or(ctx.Err(), failures[i]); {
		case err == nil, apierrors.IsNotFound(err), apierrors.IsConflict(err):
		case !errors.As(err, &refusal):
			return model.Cause{}, err
		default:
			blocker := blockerOf(ctx, client, pod, err, budgets)
			blockers[blocker] = append(blockers[blocker], eviction.NameOf(pod))
		}
	}
	return sorted.Describe(blockers, now), nil
}

// cordon also takes the Node out of load balancers, so that they stop sending it traffic first.
func cordon(ctx context.Context, client kubernetes.Interface, node *corev1.Node) error {
	if _, excluded := node.Labels[corev1.LabelNodeExcludeBalancers]; excluded && node.Spec.Unschedulable {
		return nil
	}
	// The UID makes the patch fail on a later Node of the same name.
	patch := fmt.Sprintf(`{"metadata":{"uid":%q,"labels":{%q:"drover"}},"spec":{"unschedulable":true}}`, node.UID, corev1.LabelNodeExcludeBalancers)
	if _, err := client.CoreV1().Nodes().Patch(ctx, node.Name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}); err != nil {
		return fmt.Errorf("cordoning Node %s: %w", node.Name, err)
	}
	return nil
}

func podsOn(ctx context.Context, client kubernetes.Interface, node string) ([]corev1.Pod, error) {
	list, err := client.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.nodeName", node).String()})
	if err != nil {
		return nil, fmt.Errorf("listing the pods of Node %s: %w", node, err)
	}
	return list.Items, nil
}

func evict(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod) error {
	request := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID}},
	}
	// A budget's refusal can carry Retry-After, and client-go would sleep on it.
	return client.CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		MaxRetries(0).Body(request).Do(ctx).Error()
}

// blockerOf names the budgets that cover a pod whose eviction was refused, or else quotes the refusal.
func blockerOf(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod, refusal error, budgets map[string][]policyv1.PodDisruptionBudget) string {
	if _, listed := budgets[pod.Namespace]; !listed {
		budgets[pod.Namespace] = nil
		if list, err := client.PolicyV1().PodDisruptionBudgets(pod.Namespace).List(ctx, metav1.ListOptions{}); err == nil {
			budgets[pod.Namespace] = list.Items
		}
	}
	var names []string
	for _, budget := range budgets[pod.Namespace] {
		if selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector); err == nil && selector.Matches(labels.Set(pod.Labels)) {
			names = append(names, budget.Namespace+"/"+budget.Name)
		}
	}
	switch {
	case len(names) > 1:
		return "PodDisruptionBudgets " + strings.Join(names, " and ") + " overlap, which forbids evicting"
	case len(names) == 1 && apierrors.IsTooManyRequests(refusal):
		return "PodDisruptionBudget " + names[0] + " does not allow evicting"
	}
	words := refusal.Error()
	if cause, found := apierrors.StatusCause(refusal, policyv1.DisruptionBudgetCause); found {
		words = cause.Message
	}
	return fmt.Sprintf("the cluster refused (%s) to evict", sanitize.Message(words))
}
