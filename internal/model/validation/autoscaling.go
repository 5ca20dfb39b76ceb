package validation

import (
	"fmt"
	"strconv"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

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
