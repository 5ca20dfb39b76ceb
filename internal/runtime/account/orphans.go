package account

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "drover.dev/drover/api/v1"
)

// OrphanLimits returns a policy's grace period and cap.
func OrphanLimits(policy v1.OrphanPolicy) (time.Duration, int) {
	return policy.GracePeriod.Or(defaultOrphanGrace), int(cmp.Or(policy.MaxDeletes, defaultMaxDeletes))
}

// DeletionRequest is the word of v1.AnnotationDeleteOrphans that asks for an orphan's deletion. It holds when the
// orphan was found, so it means nothing for a later one with that id, nor after a restore.
func DeletionRequest(orphan v1.Orphan) string {
	return fmt.Sprintf("%s@%d", orphan.InstanceID, orphan.Since.Unix())
}

// DeletionRequested reports whether an account's annotations ask for an orphan's deletion.
func DeletionRequested(annotations map[string]string, orphan v1.Orphan) bool {
	return slices.Contains(strings.Fields(annotations[v1.AnnotationDeleteOrphans]), DeletionRequest(orphan))
}
