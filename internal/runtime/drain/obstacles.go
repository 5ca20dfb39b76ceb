package drain

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/eviction"
)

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
