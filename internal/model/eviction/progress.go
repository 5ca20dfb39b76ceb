package eviction

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
)

// Progress is what one step of a drain found. Volumes are looked at only once the pods are gone.
type Progress struct {
	Pods, Volumes model.Cause
	// Partial is true if Drover may not read VolumeAttachments, and went by the Node alone.
	Partial bool
	// Ended is when the step did.
	Ended time.Time
	// Ledger is for the next step.
	Ledger Ledger
}

// Describe says what the drain waits for. blockers has the pods whose eviction was refused, by cause.
func (s Sorting) Describe(blockers map[string][]string, now time.Time) model.Cause {
	var parts []string
	for blocker, pods := range blockers {
		parts = append(parts, blocker+" "+model.Some(pods))
	}
	slices.Sort(parts)
	stuck := lists.Filter(s.Leaving, func(pod *corev1.Pod) bool { return overdue(pod, now) })
	if len(stuck) > 0 {
		parts = append(parts, "still terminating after their grace period: "+someOf(stuck))
	}
	if len(parts) > 0 {
		return model.Cause{Reason: v1.ReasonDrainBlocked, Message: strings.Join(parts, "; ")}
	}
	if going := slices.Concat(s.Evict, s.Leaving); len(going) > 0 {
		parts = append(parts, "waiting for these pods to terminate: "+someOf(going))
	}
	if len(s.Awaited) > 0 {
		parts = append(parts, "waiting for these pods to finish, as their label asks: "+someOf(s.Awaited))
	}
	return model.Cause{Reason: v1.ReasonDraining, Message: strings.Join(parts, "; ")}
}

// NameOf returns a pod's namespace and name.
func NameOf(pod *corev1.Pod) string { return pod.Namespace + "/" + pod.Name }

func someOf(pods []*corev1.Pod) string {
	return model.Some(slices.Sorted(slices.Values(lists.Map(pods, NameOf))))
}

// Look is one step of a drain, as its caller wants it.
type Look struct {
	Nodes   []*corev1.Node
	Purpose string
	// Pods and Volumes say what to wait for. OutOfService is only for the Nodes of a server that is off.
	Pods, Volumes, OutOfService bool
	// Recheck is when to look again.
	Recheck time.Duration
}

// RecheckAfter is the pace of a wait that has lasted that long. Pods are not watched, so it is quick at first.
func RecheckAfter(waited time.Duration) time.Duration {
	return min(max(waited/4, time.Second), 10*time.Second)
}
