package history

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func TestTheNewestEntriesStayOnceAndInOrder(t *testing.T) {
	var entries []Entry
	for i := range MaxEntries + 5 {
		// Messages that do not pack, so that the size is the limit too.
		message := fmt.Sprintf("%x %x %x", sha256.Sum256(fmt.Append(nil, i)), sha256.Sum256(fmt.Append(nil, -i)), sha256.Sum256(fmt.Append(nil, i, "x")))
		entries = append(entries, Entry{Time: noon.Add(time.Duration(i) * time.Second), Name: fmt.Sprint(i), Message: message})
	}
	merged := Merge(entries[100:], entries[:200])
	if len(merged) != MaxEntries || merged[0].Name != "5" || merged[200].Name != "205" {
		t.Errorf("got %d entries, from %s", len(merged), merged[0].Name)
	}
	data, err := Encode(merged)
	if err != nil {
		t.Fatal(err)
	}
	read, err := Decode(data)
	if err != nil || len(data) > maxStored || len(read) >= MaxEntries || len(Merge(read, merged[MaxEntries-1:])) != len(read) {
		t.Errorf("%d bytes gave %d entries: %v", len(data), len(read), err)
	}
	if _, err := Decode(data[:100]); err == nil {
		t.Error("a history that is cut short was read")
	}
}

func TestAMachineEndsOnce(t *testing.T) {
	for action, want := range map[Action]int{Retained: 2, Rebooted: 3} {
		var entries []Entry
		for _, after := range []time.Duration{0, time.Second, time.Hour} {
			entries = append(entries, Entry{Time: noon.Add(after), Kind: "Machine", Name: "m", Action: action})
		}
		if got := Merge(entries[:1], entries); len(got) != want {
			t.Errorf("%s: got %v", action, got)
		}
	}
}

func TestAnEditIsThatOfTheFieldsLastManager(t *testing.T) {
	manager := func(name, field string, minute int) metav1.ManagedFieldsEntry {
		return metav1.ManagedFieldsEntry{
			Manager: name, Time: &metav1.Time{Time: noon.Add(time.Duration(minute) * time.Minute)}, FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:` + field + `":{}}}`),
		}
	}
	object := &metav1.ObjectMeta{ManagedFields: []metav1.ManagedFieldsEntry{
		manager("kubectl", "template", 2), manager("flux", "template", 1), manager("autoscaler", "replicas", 3), manager("drover", "selector", 4),
	}}
	for field, want := range map[string]string{"template": "kubectl true", "replicas": "autoscaler true", "spec": "autoscaler true", "selector": "drover false", "replicas template": "autoscaler and kubectl true"} {
		if entry, foreign := OfEdit("Pool", object, strings.Fields(field), "", noon); fmt.Sprint(entry.Manager, " ", foreign) != want {
			t.Errorf("%s: got %s %t, want %s", field, entry.Manager, foreign, want)
		}
	}
}

func TestARefusedRebootAndItsLaterSuccessAreBothTold(t *testing.T) {
	sent, refused := &v1.Repair{Rebooted: &metav1.Time{Time: noon}}, &v1.Repair{Rebooted: &metav1.Time{Time: noon}, Refusal: "locked"}
	for _, test := range []struct {
		before, after *v1.Repair
		want          Action
	}{{nil, sent, ""}, {sent, sent, ""}, {sent, refused, Refused}, {refused, refused, ""}, {refused, sent, Rebooted}, {refused, &v1.Repair{}, ""}} {
		if got, _ := OfRetry(test.before, test.after); got != test.want {
			t.Errorf("from %+v to %+v: got %q, want %q", test.before, test.after, got, test.want)
		}
	}
}
