package revision

import (
	"cmp"
	"strconv"

	v1 "drover.dev/drover/api/v1"
)

// NewestFirst orders a deployment's sets by revision.
func NewestFirst(a, b *v1.MachineSet) int {
	return cmp.Or(cmp.Compare(Number(b), Number(a)), cmp.Compare(a.Name, b.Name))
}

// Number returns the number of a deployment's set.
func Number(set *v1.MachineSet) int {
	number, _ := strconv.Atoi(set.Annotations[v1.AnnotationRevision])
	return number
}
