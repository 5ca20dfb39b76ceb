package validation

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/sets"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/adoption"
	"drover.dev/drover/internal/model/plan"
)

// Allocation checks that a Machine has what its instance expects of a pool.
func Allocation(spec *v1.MachineSpec) error {
	switch address := spec.FixedAddress(); {
	case spec.Instance.SpreadSize() > 0 && spec.SetName == "":
		return errors.New("instance.hetzner.spread: spreads the servers of a pool, and this Machine has none; use placementGroupID")
	case (address != "" || len(spec.Instance.Addresses) > 0) && !slices.Contains(spec.Instance.Addresses, address):
		return errors.New("instance.addresses: the Machine's allocation.address is not among them; delete the Machine, and let its pool make it")
	default:
		return nil
	}
}

// Addresses warns of a pool that will run out of fixed addresses. Each warning starts with its field.
func Addresses(pool v1.Pool) []string {
	const field = "spec.template.spec.instance.addresses"
	listed := len(pool.PoolSpec().Template.Spec.Instance.Addresses)
	if listed == 0 {
		return nil
	}
	pool = pool.DeepCopyObject().(v1.Pool)
	if spec := pool.PoolSpec(); spec.Replicas == nil {
		spec.Replicas = new(int32(1))
	}
	budget := plan.PoolOf(pool)
	most, _ := strconv.Atoi(pool.GetAnnotations()[v1.AnnotationAutoscalerMax])
	switch most = max(most, budget.Replicas); {
	case listed < most:
		return []string{fmt.Sprintf("%s: lists %d, so the pool cannot reach %d Machines; add addresses", field, listed, most)}
	case listed == most && budget.MaxUnavailable == 0 && !budget.OnDelete:
		return []string{field + ": has none to spare, so a rollout will wait; " + plan.ToRollWithoutSpare}
	default:
		return nil
	}
}

// Adoption warns of floating IPs that no Machine would get. The API server cannot compare lists of this length.
func Adoption(pool v1.Pool) []string {
	adopt := adoption.Of(pool)
	if unnamed := sets.KeySet(adopt.FloatingIPs).Delete(adopt.NodeNames...); len(unnamed) > 0 {
		return []string{"spec.adopt.floatingIPs: nodeNames lacks " + model.Some(sets.List(unnamed)) + "; correct the name, or remove the entry"}
	}
	return nil
}

// Autoscaling warns of what misleads cluster-autoscaler. Each warning starts with its field.
func Autoscaling(pool v1.Pool) (warnings []string) {
	var sizes []int
	for _, key := range []string{v1.AnnotationAutoscalerMin, v1.AnnotationAutoscalerMax} {
		text, set := pool.GetAnnotations()[key]
		size, err := strconv.Atoi(text)
		if sizes = append(sizes, size); set && (err != nil || size < 0) {
			return []string{fmt.Sprintf(`metadata.annotations: %s must be a whole number, such as "3"; the autoscaler stops for every pool on any other value`, key)}
		}
	}
	if sizes[0] > sizes[1] {
		warnings = append(warnings, "metadata.annotations: the autoscaler's minimum is above its maximum, which stops it for every pool; raise "+v1.AnnotationAutoscalerMax)
	}
	if model.Autoscaled(pool) && len(pool.PoolSpec().Template.Spec.Instance.Zones) > 1 {
		warnings = append(warnings, "spec.template.spec.instance.zones: the autoscaler cannot choose among the zones of one pool, so a pod whose volume is in one of them may never run; make a pool for each zone")
	}
	return warnings
}
