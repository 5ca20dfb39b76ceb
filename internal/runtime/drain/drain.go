package drain

import (
	"context"
	"fmt"
	"slices"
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

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
)

// evictFor bounds one step, which leaves the rest of a crowded Node to the next.
const evictFor = 2 * time.Second

// Step cordons the Node and evicts the pods whose turn it is. It returns what is still in the way,
// or nothing once the Node is drained.
func Step(ctx context.Context, client kubernetes.Interface, node *corev1.Node, now time.Time) (model.Cause, error) {
	if err := cordon(ctx, client, node); err != nil {
		return model.Cause{}, err
	}
	pods, err := podsOn(ctx, client, node.Name)
	if err != nil {
		return model.Cause{}, err
	}
	sorted := sortPods(pods)
	if sorted.empty() {
		return model.Cause{}, nil
	}
	allowance, cancel := context.WithTimeout(ctx, evictFor)
	defer cancel()
	blockers := map[string][]string{}
	budgets := map[string][]policyv1.PodDisruptionBudget{}
	for _, pod := range sorted.evict {
		if allowance.Err() != nil {
			break
		}
		switch err := evict(ctx, client, pod); {
		case err == nil, apierrors.IsNotFound(err), apierrors.IsConflict(err):
		case ctx.Err() != nil:
			return model.Cause{}, err
		default:
			blocker := blockerOf(ctx, client, pod, err, budgets)
			blockers[blocker] = append(blockers[blocker], nameOf(pod))
		}
	}
	return describe(sorted, blockers, now), nil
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
	eviction := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &pod.UID}},
	}
	// A budget's refusal can carry Retry-After, and client-go would sleep on it.
	return client.CoreV1().RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		MaxRetries(0).Body(eviction).Do(ctx).Error()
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
	return fmt.Sprintf("the cluster refused (%s) to evict", cloud.Clean(words))
}

func describe(sorted sorting, blockers map[string][]string, now time.Time) model.Cause {
	var parts []string
	for blocker, pods := range blockers {
		parts = append(parts, blocker+" "+model.Some(pods))
	}
	slices.Sort(parts)
	stuck := slices.DeleteFunc(slices.Clone(sorted.leaving), func(pod *corev1.Pod) bool { return !overdue(pod, now) })
	if len(stuck) > 0 {
		parts = append(parts, "still terminating after their grace period: "+someOf(stuck))
	}
	if len(parts) > 0 {
		return model.Cause{Reason: v1.ReasonDrainBlocked, Message: strings.Join(parts, "; ")}
	}
	if going := slices.Concat(sorted.evict, sorted.leaving); len(going) > 0 {
		parts = append(parts, "waiting for these pods to terminate: "+someOf(going))
	}
	if len(sorted.awaited) > 0 {
		parts = append(parts, "waiting for these pods to finish, as their label asks: "+someOf(sorted.awaited))
	}
	return model.Cause{Reason: v1.ReasonDraining, Message: strings.Join(parts, "; ")}
}

func nameOf(pod *corev1.Pod) string { return pod.Namespace + "/" + pod.Name }

func someOf(pods []*corev1.Pod) string {
	names := make([]string, len(pods))
	for i, pod := range pods {
		names[i] = nameOf(pod)
	}
	slices.Sort(names)
	return model.Some(names)
}
