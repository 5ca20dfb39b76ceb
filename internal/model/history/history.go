// Package history is the record of what has happened to a cluster's pools and Machines. It outlives them and their Events.
package history

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
)

const (
	// Label marks the ConfigMap that holds a cluster's history.
	Label = "drover.dev/history"
	// Key is where that ConfigMap holds it.
	Key = "history.json.gz"

	// MaxEntries is how many a cluster keeps. The oldest go first.
	MaxEntries = 10000
	maxMessage = 300
	// maxStored stays below a ConfigMap's limit, and maxUnpacked bounds what a forged one can make a reader hold.
	maxStored   = 900 << 10
	maxUnpacked = 32 << 20
)

// Name is that of a cluster's ConfigMap.
func Name(cluster string) string { return "drover-history-" + cluster }

// Action is what happened.
type Action string

// The actions.
const (
	Edited Action = "Edited"
	// Created and Adopted are a Machine's beginning, and Launched is its server's.
	Created  Action = "Created"
	Adopted  Action = "Adopted"
	Launched Action = "Launched"
	Started  Action = "Started"
	Rebooted Action = "Rebooted"
	Fenced   Action = "Fenced"
	// Refused follows a start or a reboot that the cloud did not carry out.
	Refused Action = "Refused"
	// Replaced, Removed and Kept are its pool's decisions.
	Replaced Action = "Replaced"
	Removed  Action = "Removed"
	Kept     Action = "Kept"
	// Deleted, Retained and Abandoned are the ways in which a Machine is gone.
	Deleted   Action = "Deleted"
	Retained  Action = "Retained"
	Abandoned Action = "Abandoned"
)

// Entry is one thing that happened to one object.
type Entry struct {
	Time time.Time `json:"time"`
	Kind string    `json:"kind"`
	Name string    `json:"name"`
	// Pool is a Machine's.
	Pool    string `json:"pool,omitempty"`
	Action  Action `json:"action"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
	// Manager and ChangeCause say who made an edit, and why.
	Manager     string `json:"manager,omitempty"`
	ChangeCause string `json:"changeCause,omitempty"`
}

// OfMachine returns an entry about a Machine.
func OfMachine(machine *v1.Machine, action Action, cause model.Cause, now time.Time) Entry {
	return Entry{
		Time: now.UTC(), Kind: v1.KindMachine, Name: machine.Name, Pool: model.PoolOf(machine).Name,
		Action: action, Reason: cause.Reason, Message: sanitize.Shorten(cause.Message, maxMessage),
	}
}

// OfRetry returns what a Machine's new status adds to the entry of its start or reboot, which was made before the call.
func OfRetry(before, after *v1.Repair) (Action, model.Cause) {
	switch {
	case before == nil || after == nil || (before.Refusal == "") == (after.Refusal == ""):
		return "", model.Cause{}
	case after.Refusal != "":
		return Refused, model.Cause{Message: after.Refusal}
	case after.Rebooted == nil:
		return "", model.Cause{}
	case before.Reason == v1.ReasonInstanceStopped:
		return Started, model.Cause{Reason: before.Reason, Message: "the cloud accepted a later try"}
	default:
		return Rebooted, model.Cause{Reason: before.Reason, Message: "the cloud accepted a later try"}
	}
}

// OfEdit returns an entry about an edit of some fields of an object's spec, such as "replicas". The object must have its
// managedFields. It reports false if Drover itself made the edit.
func OfEdit(kind string, object metav1.Object, fields []string, message string, now time.Time) (Entry, bool) {
	managers := lists.Unique(lists.Map(fields, func(field string) string { return lastManager(object, field) }))
	managers = slices.DeleteFunc(managers, func(manager string) bool { return manager == "" })
	entry := Entry{
		Time: now.UTC(), Kind: kind, Name: object.GetName(), Action: Edited, Message: sanitize.Shorten(message, maxMessage),
		Manager: strings.Join(managers, " and "), ChangeCause: sanitize.Shorten(object.GetAnnotations()["kubernetes.io/change-cause"], maxMessage),
	}
	return entry, entry.Manager != ownManager
}

func lastManager(object metav1.Object, field string) (manager string) {
	var last *metav1.Time
	for _, managed := range object.GetManagedFields() {
		if managed.Subresource == "status" || managed.FieldsV1 == nil || !bytes.Contains(managed.FieldsV1.GetRawBytes(), []byte(`"f:`+field+`"`)) {
			continue
		}
		// Drover fills in other fields of the spec at any time, and a scale may have no time at all.
		if manager == "" || manager == ownManager || (managed.Manager != ownManager && !managed.Time.Before(last)) {
			manager, last = managed.Manager, managed.Time
		}
	}
	return manager
}

const ownManager = "drover"

// Merge returns the latest of the stored and the new entries, oldest first. A write that is repeated adds nothing twice.
func Merge(stored, fresh []Entry) []Entry {
	all := slices.Concat(stored, fresh)
	slices.SortStableFunc(all, ByTime)
	seen := map[Entry]time.Time{}
	all = slices.DeleteFunc(all, func(e Entry) bool {
		at := e.Time
		e.Time = time.Time{}
		last, known := seen[e]
		seen[e] = at
		// A pass on a stale cache ends a Machine once more.
		return known && (at.Equal(last) || (e.Kind == v1.KindMachine && e.Action.Ends() && at.Sub(last) < time.Minute))
	})
	return all[max(len(all)-MaxEntries, 0):]
}

// Ends reports whether the action is the last that happens to a Machine.
func (a Action) Ends() bool { return a == Deleted || a == Retained || a == Abandoned }

// ByTime puts the oldest first.
func ByTime(a, b Entry) int { return a.Time.Compare(b.Time) }

// Encode packs entries, less the oldest ones if they would not fit in a ConfigMap.
func Encode(entries []Entry) ([]byte, error) {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	if err := cmp.Or(json.NewEncoder(packer).Encode(entries), packer.Close()); err != nil {
		return nil, fmt.Errorf("packing the history: %w", err)
	}
	if packed.Len() > maxStored {
		return Encode(entries[len(entries)/4+1:])
	}
	return packed.Bytes(), nil
}

// Decode is the inverse of Encode.
func Decode(data []byte) (entries []Entry, _ error) {
	unpacker, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		err = json.NewDecoder(io.LimitReader(unpacker, maxUnpacked)).Decode(&entries)
	}
	if err != nil {
		return nil, fmt.Errorf("its key %s is damaged: %w", Key, err)
	}
	return entries, nil
}
