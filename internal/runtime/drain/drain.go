// Package drain empties a Node one step at a time. No step waits: the caller comes back for the next.
package drain

import (
	"cmp"
	"context"
	"errors"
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
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"

	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/eviction"
	"drover.dev/drover/internal/runtime/workload"
)

// evictAtOnce keeps a crowded Node quick to drain when each eviction is slow, as behind a dead webhook.
const evictAtOnce = 8

// trustFor is how long a step's result counts. Pods can come back to a Node that someone uncordons.
const trustFor = 30 * time.Second

// Pursue takes a drain one step on in the background, and returns what the last step found.
func Pursue(cluster *workload.Cluster, clock clock.PassiveClock, owner types.UID, look eviction.Look, done func()) (eviction.Progress, model.Reply) {
	goal := fmt.Sprint(look.Purpose, look.Pods, look.Volumes, look.OutOfService)
	for _, node := range look.Nodes {
		// What was found before the Node was uncordoned does not count.
		goal += fmt.Sprint(node.UID, node.Spec.Unschedulable)
	}
	seen, reply := workload.Do(cluster, workload.Call[eviction.Progress]{
		Owner: owner, Name: "drain a Node", Goal: goal, Recheck: look.Recheck, Done: done,
		Resume: func(ctx context.Context, api kubernetes.Interface, last eviction.Progress) (eviction.Progress, error) {
			s := step{Look: look, api: api, now: clock.Now(), Progress: eviction.Progress{Ledger: eviction.Ledger{Purpose: look.Purpose}}}
			if last.Ledger.Purpose == look.Purpose {
				s.Ledger = last.Ledger
			}
			err := s.run(ctx)
			s.Ended = clock.Now()
			return s.Progress, err
		},
	})
	reply.Done = reply.Done && clock.Since(seen.Ended) < trustFor
	return seen, reply
}

type step struct {
	eviction.Look
	eviction.Progress
	api kubernetes.Interface
	now time.Time
}

func (s *step) run(ctx context.Context) error {
	for _, node := range s.Nodes {
		// A refusal to edit the Node holds the drain only while it has pods.
		refusal := workload.PatchNode(ctx, s.api, node, eviction.Mark(node, s.OutOfService))
		if refusal != nil && workload.CauseOf(refusal).None() {
			return refusal
		}
		if !s.Look.Pods {
			continue
		}
		waiting, err := s.evictPods(ctx, node, refusal)
		if s.Progress.Pods = cmp.Or(s.Progress.Pods, waiting); err != nil {
			return err
		}
	}
	for _, node := range s.Nodes {
		if s.Look.Volumes && s.Progress.Pods.None() && s.Progress.Volumes.None() {
			var err error
			stays := func(pod *corev1.Pod) bool {
				return eviction.Stays(pod) || (!s.OutOfService && s.Ledger.Leaves(node, pod, s.now))
			}
			if s.Progress.Volumes, s.Partial, err = volumes(ctx, s.api, node, stays); err != nil {
				return err
			}
		}
	}
	return nil
}

// evictPods evicts those whose turn it is. uncordoned is why the Node could not be cordoned, if so.
func (s *step) evictPods(ctx context.Context, node *corev1.Node, uncordoned error) (model.Cause, error) {
	pods, err := podsOn(ctx, s.api, node.Name)
	if err != nil {
		return model.Cause{}, err
	}
	s.Ledger = s.Ledger.With(node.Name, pods)
	sorted := eviction.Sort(slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return s.Ledger.Leaves(node, &pod, s.now) }))
	if sorted.Empty() {
		return model.Cause{}, nil
	}
	if uncordoned != nil {
		// They would only come back again.
		sorted.Evict = slices.DeleteFunc(sorted.Evict, s.Ledger.Returned)
	}
	failures := make([]error, len(sorted.Evict))
	workqueue.ParallelizeUntil(ctx, evictAtOnce, len(failures), func(i int) { failures[i] = evict(ctx, s.api, sorted.Evict[i]) })
	blockers := map[string][]string{}
	budgets := map[string][]policyv1.PodDisruptionBudget{}
	for i, pod := range sorted.Evict {
		var refusal apierrors.APIStatus
		switch err := cmp.Or(ctx.Err(), failures[i]); {
		case err == nil, apierrors.IsNotFound(err), apierrors.IsConflict(err):
		case !errors.As(err, &refusal):
			return model.Cause{}, err
		default:
			blocker := blockerOf(ctx, s.api, pod, err, budgets)
			blockers[blocker] = append(blockers[blocker], eviction.NameOf(pod))
		}
	}
	return sorted.Describe(blockers, s.now), uncordoned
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

// Obstacles names the PodDisruptionBudgets that allow no disruption now and cover pods on these Nodes. It evicts nothing.
func Obstacles(ctx context.Context, client kubernetes.Interface, nodes []string) ([]string, error) {
	budgets, err := client.PolicyV1().PodDisruptionBudgets("").List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var obstacles []string
	for _, budget := range budgets.Items {
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		if err != nil || budget.Spec.Selector == nil || budget.Status.DisruptionsAllowed > 0 {
			continue
		}
		pods, err := client.CoreV1().Pods(budget.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
		if err != nil {
			return nil, err
		}
		var held []string
		sorted := eviction.Sort(pods.Items)
		for _, pod := range slices.Concat(sorted.Evict, sorted.Later) {
			if slices.Contains(nodes, pod.Spec.NodeName) {
				held = append(held, pod.Spec.NodeName)
			}
		}
		if slices.Sort(held); len(held) > 0 {
			obstacles = append(obstacles, fmt.Sprintf("PodDisruptionBudget %s/%s allows no disruption now, and would hold the drain of %s.",
				budget.Namespace, budget.Name, model.Some(slices.Compact(held))))
		}
	}
	return obstacles, nil
}
