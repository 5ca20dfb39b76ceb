package validation

import (
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/adoption"
)

// Adoption warns of floating IPs that no Machine would get. The API server cannot compare lists of this length.
func Adoption(pool v1.Pool) []string {
	adopt := adoption.Of(pool)
	if unnamed := sets.KeySet(adopt.FloatingIPs).Delete(adopt.NodeNames...); len(unnamed) > 0 {
		return []string{"spec.adopt.floatingIPs: nodeNames lacks " + model.Some(sets.List(unnamed)) + "; correct the name, or remove the entry"}
	}
	return nil
}
