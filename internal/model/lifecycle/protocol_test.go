package lifecycle

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/bootstrap"
	"drover.dev/drover/internal/model/inventory"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

// namer is the pure part of a driver, which is all that the protocol uses.
type namer struct{ cloud.Driver }

func (namer) Traits() cloud.Traits { return cloud.Traits{} }

func (namer) ProviderID(id, _ string) string { return "lab://" + id }

type given func(*Snapshot)

func outcome(o v1.Outcome) given {
	return func(s *Snapshot) {
		s.Machine.Spec.Attempt = &v1.Attempt{Number: 2, ID: "now", Time: *model.MicroTime(noon), Account: "ours", Outcome: o}
		if o == v1.OutcomeAccepted || o == v1.OutcomeDiscarding {
			s.Machine.Spec.Attempt.InstanceID, s.View.Bound.ID = "i1", "i1"
		}
	}
}

func instanceOf(id, attempt string, state cloud.State) *cloud.Instance {
	return &cloud.Instance{ID: id, Name: "one", State: state, Fault: cloud.NoCapacity, Owner: cloud.Owner{Cluster: "c", Machine: "m", Attempt: attempt}}
}

func listed(state cloud.State) given {
	return func(s *Snapshot) { s.View.Bound.Instance, s.View.Bound.Listed = instanceOf("i1", "now", state), true }
}

func another(attempt string) given {
	return func(s *Snapshot) {
		s.View.Tagged = append(s.View.Tagged, inventory.Observation{ID: "i2", Listed: true, Instance: instanceOf("i2", attempt, cloud.Running)})
	}
}

func misses(n int) given {
	return func(s *Snapshot) { s.View.Bound.Missed, s.View.Bound.Misses = true, n }
}

func ran(s *Snapshot)          { s.Machine.Spec.ProviderID, s.Machine.Status.SeenInstanceID = "lab://i1", "i1" }
func late(s *Snapshot)         { s.Now = noon.Add(time.Hour) }
func stale(s *Snapshot)        { s.View.Fresh = false }
func listingFails(s *Snapshot) { s.View.Problem = model.Cause{Reason: v1.ReasonCloudUnavailable} }
func awaited(s *Snapshot)      { s.View.Sent.AttemptID = "now" }
func restored(s *Snapshot) {
	s.Machine.Annotations, s.Machine.Status.RestoredAt = map[string]string{v1.AnnotationUID: "earlier"}, model.Time(noon)
}

// summary spells what a step does, leaving out what it only says.
func summary(next Step) string {
	var does []string
	if next.Record != nil {
		does = append(does, strings.TrimSpace(fmt.Sprintf("record %d %s %s", next.Record.Number, next.Record.Outcome, next.Record.InstanceID)))
	}
	for _, part := range []struct {
		holds bool
		word  string
	}{
		{next.ProviderID != "", "bind"}, {next.Create, "create"}, {len(next.Lookup) > 0, "look"}, {len(next.Destroy) > 0, "destroy " + strings.Join(next.Destroy, " ")},
		{next.Lost, "lost"}, {next.Done && next.Remember, "remember"}, {next.Done, "done"},
	} {
		if part.holds {
			does = append(does, part.word)
		}
	}
	return strings.Join(does, ", ")
}

func TestProtocol(t *testing.T) {
	accepted, unknown, refused := outcome(v1.OutcomeAccepted), outcome(v1.OutcomeUnknown), outcome(v1.OutcomeRefused)
	for rule, test := range map[string]struct {
		given         []given
		live, deleted string
	}{
		"a new Machine creates":                             {nil, "create", "done"},
		"but not on a listing older than itself":            {[]given{stale}, "", "done"},
		"nor while listings fail":                           {[]given{refused, listingFails}, "", "done"},
		"nor if an instance carries its id":                 {[]given{refused, another("other")}, "record 3 Accepted i2", "record 3 Accepted i2"},
		"another cluster's instance is not its own":         {[]given{another("other"), func(s *Snapshot) { s.Cluster.Spec.ID = "d" }}, "create", "done"},
		"an attempt that another process began":             {[]given{outcome(v1.OutcomeSending)}, "record 2 Unknown", "record 2 Unknown"},
		"an unknown outcome sends nothing":                  {[]given{unknown}, "", ""},
		"and binds only its own attempt's instance":         {[]given{unknown, another("earlier")}, "", ""},
		"which it does":                                     {[]given{unknown, another("now")}, "record 2 Accepted i2", "record 2 Accepted i2"},
		"unless it was restored":                            {[]given{unknown, restored, another("later")}, "record 3 Accepted i2", "record 3 Accepted i2"},
		"a restored Machine never creates":                  {[]given{refused, restored}, "", ""},
		"it is abandoned after the settle timeout":          {[]given{unknown, late}, "record 2 Abandoned", "record 2 Abandoned"},
		"unless its reply is still awaited":                 {[]given{outcome(v1.OutcomeSending), awaited, late}, "", ""},
		"and only on a healthy inventory":                   {[]given{unknown, late, listingFails}, "", ""},
		"a late instance is destroyed":                      {[]given{outcome(v1.OutcomeAbandoned), another("now")}, "destroy i2", "destroy i2"},
		"or remembered":                                     {[]given{outcome(v1.OutcomeAbandoned)}, "", "remember, done"},
		"not found is lag at first":                         {[]given{accepted, misses(5)}, "look", "look"},
		"and unconfirmed in the end":                        {[]given{accepted, misses(5), late}, "record 2 Abandoned i1", "remember, done"},
		"a running instance is bound":                       {[]given{accepted, listed(cloud.Running)}, "bind", "destroy i1"},
		"one that failed is recorded before its delete":     {[]given{accepted, listed(cloud.Failed)}, "record 2 Discarding i1", "destroy i1"},
		"and is then never bound":                           {[]given{outcome(v1.OutcomeDiscarding), listed(cloud.Running)}, "destroy i1", "destroy i1"},
		"and must be seen gone before another create":       {[]given{outcome(v1.OutcomeDiscarding), misses(2)}, "record 2 Refused i1", "remember, done"},
		"a second instance stays until one is bound":        {[]given{accepted, listed(cloud.Starting), another("later")}, "", "destroy i1 i2"},
		"and then goes":                                     {[]given{accepted, ran, listed(cloud.Running), another("later")}, "destroy i2", "destroy i1 i2"},
		"one miss is no loss":                               {[]given{accepted, ran, late, misses(1)}, "look", "look"},
		"two are":                                           {[]given{accepted, ran, late, misses(2)}, "lost", "done"},
		"but not at once, without a Node to confirm it":     {[]given{accepted, ran, late, misses(2), func(s *Snapshot) { s.View.Bound.MissingSince = s.Now }}, "look", "look"},
		"nor while its Node is Ready":                       {[]given{serving, late, misses(2), func(s *Snapshot) { s.View.Bound.Instance, s.View.Bound.Listed = nil, false }}, "look", "look"},
		"copied tags make no duplicate":                     {[]given{accepted, ran, listed(cloud.Running), another("now"), func(s *Snapshot) { s.View.Tagged[0].Instance.Name = "two" }}, "", "destroy i1"},
		"except under another account":                      {[]given{accepted, ran, late, misses(2), func(s *Snapshot) { s.View.Identity = "theirs" }}, "", ""},
		"another Machine's instance is never touched":       {[]given{accepted, listed(cloud.Running), func(s *Snapshot) { s.View.Bound.Instance.Owner.Machine = "x" }}, "", "done"},
		"a provider id set by hand never leads to a create": {[]given{ran}, "", "done"},
	} {
		s := snapshot(test.given...)
		if live, deleted := summary(decideLive(s)), summary(decideTeardown(s)); live != test.live || deleted != test.deleted {
			t.Errorf("%s: got %q, and when deleted %q; want %q and %q", rule, live, deleted, test.live, test.deleted)
		}
	}
}

// snapshot returns a new Machine in a working account and cluster, a minute after noon.
func snapshot(givens ...given) *Snapshot {
	held := metav1.ObjectMeta{Name: "home", Finalizers: []string{v1.Finalizer}}
	machine := &v1.Machine{ObjectMeta: metav1.ObjectMeta{Name: "one", UID: "uid"}, Spec: v1.MachineSpec{ID: "m", ClusterName: "home"}}
	machine.Spec.AccountName, machine.Spec.Instance.Types = "home", []string{"small"}
	s := &Snapshot{
		Objects: Objects{
			Now: noon.Add(time.Minute), Machine: machine, Account: &v1.CloudAccount{ObjectMeta: held}, TokenKey: make([]byte, bootstrap.KeySize),
			Cluster: &v1.WorkloadCluster{ObjectMeta: held, Spec: v1.WorkloadClusterSpec{ID: "c", ClusterUID: "k"}},
		},
		View: inventory.View{Fresh: true, Listed: noon.Add(time.Minute), Identity: "ours", Driver: namer{}},
	}
	for _, apply := range givens {
		apply(s)
	}
	return s
}
