package lifecycle

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/bootstrap"
	"drover.dev/drover/internal/model/eviction"
	"drover.dev/drover/internal/model/inventory"
)

func (namer) Validate(cloud.InstanceSpec) error { return nil }

func (namer) InstanceID(providerID string, _ v1.Instance) string {
	return strings.TrimPrefix(providerID, "lab://")
}

func deleted(s *Snapshot) { s.Machine.DeletionTimestamp = model.Time(noon) }
func paused(s *Snapshot)  { s.Cluster.Spec.Paused = true }
func unreachable(s *Snapshot) {
	s.State.Problem = model.Cause{Reason: v1.ReasonNoAnswer, Message: "silent"}
}
func inPool(s *Snapshot) {
	pool := &v1.MachineDeployment{}
	s.Machine.Spec.Blueprint.DeepCopyInto(&pool.Spec.Template.Spec.Blueprint)
	s.Pool, s.Machine.Spec.SetName = pool, "set"
}

// booted has a running server, and serving its Ready Node too.
func booted(s *Snapshot) {
	outcome(v1.OutcomeAccepted)(s)
	s.Machine.Spec.Attempt.Placement.Type = "small"
	ran(s)
	listed(cloud.Running)(s)
}

func serving(s *Snapshot) {
	booted(s)
	s.Named = &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: "one", UID: "node"}, Spec: corev1.NodeSpec{ProviderID: "lab://i1"},
		Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
	}
	s.Claiming = []*corev1.Node{s.Named}
}

func settings(change func(*v1.Settings)) given {
	return func(s *Snapshot) { change(&s.Machine.Spec.Settings) }
}

// In a restore, the account can arrive and connect after the pass has looked for it.
func TestAPassThatFoundNoAccountUsesNoDriver(t *testing.T) {
	connected := snapshot()
	connected.Account = nil
	s := connected.With(connected.View, connected.State)
	d := Decide(&s)
	if launched, cleared := Preflight(&s, d); cleared || launched.Bootstrap.Reason != v1.ReasonAccountNotFound || d.Verdict.By.Kind != v1.KindCloudAccount {
		t.Errorf("got %+v and %+v", launched, d.Verdict)
	}
}

func TestADuplicatesDeleteIsWithdrawnUnlessItIsDecidedAgain(t *testing.T) {
	s := snapshot(serving, another("before"))
	s.View.Tagged[0].Delete.Busy = true
	d := Decide(s)
	if spared := Spared(s, d); len(spared) > 0 {
		t.Errorf("%v are spared, and %v to be destroyed", spared, d.Destroy)
	}
	d.Destroy = nil
	if spared := Spared(s, d); !reflect.DeepEqual(spared, []string{"i2"}) {
		t.Errorf("%v are spared", spared)
	}
}

func TestPreflight(t *testing.T) {
	joinable := func(s *Snapshot) { s.Machine.Spec.Bootstrap = &v1.Bootstrap{None: &v1.NoBootstrap{}} }
	for rule, test := range map[string]struct {
		given given
		want  string
	}{
		"a new Machine goes on":             {func(*Snapshot) {}, ""},
		"an outage holds no create back":    {unreachable, ""},
		"a pause does":                      {paused, v1.ReasonPaused},
		"and a deleted account":             {func(s *Snapshot) { s.Account.DeletionTimestamp = model.Time(noon) }, v1.ReasonDeleting},
		"and a missing pool":                {func(s *Snapshot) { s.Machine.Spec.SetName = "gone" }, v1.ReasonPoolNotFound},
		"and a cluster's first answer":      {func(s *Snapshot) { s.State.Pending = true }, v1.ReasonWaitingToCreate},
		"and a label that no Node can have": {settings(func(s *v1.Settings) { s.NodeLabels = map[string]string{"a b": ""} }), v1.ReasonInvalidConfiguration},
		"and a kubelet that is too new": {func(s *Snapshot) {
			s.Machine.Spec.Bootstrap, s.Machine.Spec.Version, s.State.Version = nil, "v1.35.0", "v1.34.3"
		}, v1.ReasonVersionSkew},
		"and a Node of this very second": {func(s *Snapshot) {
			s.Named = &corev1.Node{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: *model.Time(s.Now)}}
		}, v1.ReasonWaitingToCreate},
	} {
		s := snapshot(joinable, test.given)
		d := Decide(s)
		launched, cleared := Preflight(s, d)
		got := model.Condition(Status(s, d, Results{Launch: launched}).Conditions, v1.ConditionReady)
		if cleared != (test.want == "") || (!cleared && got.Reason != test.want) {
			t.Errorf("%s: cleared is %t, with %+v", rule, cleared, got)
		}
	}
}

func TestAReplayAsksForTheSame(t *testing.T) {
	first := cloud.InstanceSpec{Name: "one", UserData: []byte("first"), Network: cloud.Network{ID: "net"}, Prepared: cloud.Prepared{Ports: []string{"p"}}}
	s := snapshot(outcome(v1.OutcomeUnknown), func(s *Snapshot) { s.View.Sent = inventory.Sent{AttemptID: "now", Done: true, Spec: &first} })
	want := first
	want.Replay = true
	if again, rebuilt := Replay(s); rebuilt || !reflect.DeepEqual(again, &want) {
		t.Errorf("got %+v", again)
	}
}

func TestTheNetworkIsInEveryCreate(t *testing.T) {
	s := snapshot()
	s.Cluster.Spec.Infrastructure, s.Cluster.Status.Infrastructure.NetworkID = &v1.Infrastructure{AccountName: "home"}, "net"
	if got := s.InstanceSpec(&v1.Attempt{}).Network.ID; got != "net" {
		t.Errorf("got %q", got)
	}
}

func TestToken(t *testing.T) {
	expires := func(in time.Duration) given {
		return func(s *Snapshot) { s.Machine.Status.TokenExpires = model.Time(s.Now.Add(in)) }
	}
	for rule, test := range map[string]struct {
		given           []given
		publish, revoke bool
	}{
		"none before a create":            {nil, false, false},
		"one for a server that boots":     {[]given{booted}, true, false},
		"which is left while it is young": {[]given{booted, expires(bootstrap.TokenLife)}, false, false},
		"and renewed in time":             {[]given{booted, expires(time.Second)}, true, false},
		"but not under a pause":           {[]given{booted, paused}, false, false},
		"it stays between two attempts":   {[]given{expires(time.Minute)}, false, false},
		"until it expires":                {[]given{expires(0)}, false, true},
		"a join revokes it, noted or not": {[]given{serving}, false, true},
		"and so does a deletion":          {[]given{booted, deleted, expires(time.Minute)}, false, true},
	} {
		s := snapshot(test.given...)
		if got := PlanToken(s, Decide(s)); got.Publish != test.publish || got.Revoke != test.revoke {
			t.Errorf("%s: got %+v", rule, got)
		}
	}
}

func TestDrain(t *testing.T) {
	silent := func(s *Snapshot) { s.Named.Status.Conditions[0].Status = corev1.ConditionUnknown }
	fenced := func(s *Snapshot) { s.Machine.Status.Repair = &v1.Repair{Fence: model.Time(noon)} }
	lookedUp := func(s *Snapshot) { s.View.Bound.Looked, s.View.Bound.State = s.Now, cloud.Stopped }
	began := func(s *Snapshot) { s.Machine.Status.Deletion = &v1.Deletion{DrainStarted: model.Time(noon)} }
	pods, volumes := eviction.Progress{Pods: model.Cause{Reason: v1.ReasonDrainBlocked}}, eviction.Progress{Volumes: model.Cause{Reason: v1.ReasonWaitingForVolumes}}
	hook, done := []v1.Hook{{Name: "backup"}}, model.Reply{Done: true}
	for rule, test := range map[string]struct {
		given []given
		seen  eviction.Progress
		reply model.Reply
		want  string
	}{
		"nothing goes before the cluster's answer": {want: v1.ReasonDraining},
		"an empty Node is drained":                 {reply: done},
		"pods hold it":                             {seen: pods, reply: done, want: v1.ReasonDrainBlocked},
		"and then volumes":                         {seen: volumes, reply: done, want: v1.ReasonWaitingForVolumes},
		"a slow cluster is named":                  {reply: model.Reply{Problem: model.Cause{Reason: v1.ReasonClusterSlow}}, want: v1.ReasonClusterSlow},
		"and so is a refusal":                      {reply: model.Reply{Problem: model.Cause{Reason: v1.ReasonPermissionDenied}}, want: v1.ReasonDrainBlocked},
		"an outage holds it":                       {given: []given{unreachable, func(s *Snapshot) { s.Machine.Status.NodeRef = &v1.NodeRef{} }}, want: v1.ReasonClusterUnreachable},
		"a hook comes first":                       {given: []given{settings(func(s *v1.Settings) { s.LifecycleHooks.PreDrain = hook })}, want: v1.ReasonWaitingForHook},
		"or last":                                  {given: []given{settings(func(s *v1.Settings) { s.LifecycleHooks.PreTerminate = hook })}, reply: done, want: v1.ReasonWaitingForHook},
		"a Ready Node outweighs a stopped server":  {given: []given{listed(cloud.Stopped), lookedUp}, seen: pods, reply: done, want: v1.ReasonDrainBlocked},
		"a listing alone shows no server as off":   {given: []given{silent, listed(cloud.Stopped)}, want: v1.ReasonDeleting},
		"one that is off waits only for volumes":   {given: []given{silent, listed(cloud.Stopped), lookedUp}, seen: volumes, reply: done, want: v1.ReasonWaitingForVolumes},
		"a silent Node holds it":                   {given: []given{silent}, seen: pods, reply: done, want: v1.ReasonDrainBlocked},
		"until the policy allows a fence":          {given: []given{silent, fenced}, seen: pods, reply: done, want: v1.ReasonFencing},
		"which an empty one does not need":         {given: []given{silent, fenced}, reply: done},
		"a timeout ends both waits":                {given: []given{began, settings(func(s *v1.Settings) { s.DrainTimeout = "1m" })}},
		"unless volumes have their own":            {given: []given{began, settings(func(s *v1.Settings) { s.DrainTimeout, s.VolumeDetachTimeout = "1m", "1m" })}, seen: volumes, reply: done, want: v1.ReasonWaitingForVolumes},
	} {
		s := snapshot(append([]given{serving, deleted}, test.given...)...)
		d := Decide(s)
		got := PlanDrain(s, d)
		if got.Look != nil {
			got = got.After(s, d, test.seen, test.reply)
		}
		if got.Waiting.Reason != test.want {
			t.Errorf("%s: got %+v", rule, got)
		}
	}
}

func TestClearing(t *testing.T) {
	retained := settings(func(s *v1.Settings) { s.DeletionPolicy = v1.DeletionRetain })
	for rule, test := range map[string]struct {
		given          []given
		nodes          int
		late, leftover bool
	}{
		"its Node goes":                 {given: []given{serving}, nodes: 1},
		"unless it is retained":         {given: []given{serving, retained}},
		"a late one is looked for":      {given: []given{booted}, late: true},
		"an outage leaves it for later": {given: []given{booted, unreachable}, leftover: true},
	} {
		s := snapshot(append(test.given, deleted)...)
		if got := PlanClearing(s, Decide(s), false); len(got.Nodes) != test.nodes || got.Late != test.late || (got.Leftover != nil) != test.leftover {
			t.Errorf("%s: got %+v", rule, got)
		}
	}
}

func TestClaim(t *testing.T) {
	held := func(s *Snapshot) { model.AddFinalizer(s.Machine) }
	for rule, test := range map[string]struct {
		given []given
		want  Claim
	}{
		"a hand-made Machine":            {[]given{func(s *Snapshot) { s.Machine.Spec.ID = "" }}, Claim{Finalizer: true, ID: true, Stamp: true}},
		"a deleted one gets nothing":     {[]given{deleted}, Claim{}},
		"a restored one that is settled": {[]given{held, booted, restored}, Claim{Stamp: true}},
		"once its status knows":          {[]given{held, booted, restored, func(s *Snapshot) { s.Machine.Status.RestoredAt = nil }}, Claim{}},
		"one without its owner":          {[]given{held, func(s *Snapshot) { s.Set = &v1.MachineSet{} }}, Claim{Stamp: true, Adopt: true}},
	} {
		if got := snapshot(test.given...).Claim(); got != test.want {
			t.Errorf("%s: got %+v", rule, got)
		}
	}
}

func TestStatus(t *testing.T) {
	slow := model.Reply{Problem: model.Cause{Reason: v1.ReasonClusterSlow}}
	edited := func(s *Snapshot) { s.Pool.PoolSpec().Template.Spec.Version = "v1.35.0" }
	for rule, test := range map[string]struct {
		given   []given
		results Results
		// want is the phase, the reasons of Ready and UpToDate, and the next object's kind.
		want string
	}{
		"a new Machine":           {nil, Results{}, "Pending WaitingToCreate UpToDate "},
		"a booted one":            {[]given{booted}, Results{}, "Provisioned NodeNotJoined UpToDate "},
		"whose token is slow":     {[]given{booted}, Results{Token: Token{Reply: slow}}, "Provisioned ClusterSlow UpToDate WorkloadCluster"},
		"a serving one":           {[]given{serving}, Results{}, "Joined Ready UpToDate "},
		"whose server stops":      {[]given{serving, listed(cloud.Stopped)}, Results{}, "Joined InstanceStopped UpToDate "},
		"whose account fails":     {[]given{serving, listingFails}, Results{}, "Joined CloudUnavailable UpToDate CloudAccount"},
		"whose cluster is silent": {[]given{booted, unreachable}, Results{}, "Provisioned ClusterUnreachable UpToDate WorkloadCluster"},
		"whose template changed":  {[]given{serving, inPool, edited}, Results{}, "Joined Ready TemplateChanged "},
		"but not its pool's target": {[]given{serving, inPool, func(s *Snapshot) {
			s.TargetSet = &v1.MachineSet{Spec: v1.MachineSetSpec{PoolSpec: *s.Pool.PoolSpec().DeepCopy()}}
		}, edited}, Results{}, "Joined Ready UpToDate "},
		"a copy": {[]given{serving, func(s *Snapshot) { s.Original = &v1.Machine{} }}, Results{}, "Pending DuplicateIdentity UpToDate "},
	} {
		s := snapshot(test.given...)
		before := s.Machine.DeepCopy()
		status := Status(s, Decide(s), test.results)
		got := fmt.Sprint(status.Phase, " ", model.Condition(status.Conditions, v1.ConditionReady).Reason, " ", model.Condition(status.Conditions, v1.ConditionUpToDate).Reason, " ", status.CausedBy.Kind)
		if got != test.want || !reflect.DeepEqual(before, s.Machine) {
			t.Errorf("%s: got %q, or the snapshot changed", rule, got)
		}
	}
}

func TestOnlyRoutineNewsWaits(t *testing.T) {
	for rule, test := range map[string]struct {
		given   []given
		results Results
		waits   bool
	}{
		"a boot":                 {[]given{inPool, booted}, Results{}, true},
		"but not without a pool": {[]given{booted}, Results{}, false},
		"a join":                 {[]given{inPool, serving}, Results{}, false},
		"until a call has ended": {[]given{inPool, serving}, Results{Node: model.Reply{Since: noon.Add(time.Minute)}}, true},
		"trouble":                {[]given{inPool, booted, listed(cloud.Stopped)}, Results{}, false},
	} {
		s := snapshot(test.given...)
		status := Status(s, Decide(s), test.results)
		if waits := s.Soon(StatusDue(s, &status, test.results, s.Now)); waits != test.waits {
			t.Errorf("%s: waits is %t", rule, waits)
		}
	}
}

func TestOnlyOurOwnKeysLeaveANode(t *testing.T) {
	s := snapshot(serving, settings(func(s *v1.Settings) { s.NodeLabels = map[string]string{"ours": "1"} }))
	s.Named.Labels = map[string]string{"theirs": "1"}
	*s.Named = *WantedNode(s, Decide(s))
	had := s.Named.Labels["ours"]
	s.Machine.Spec.NodeLabels = nil
	if labels := WantedNode(s, Decide(s)).Labels; had != "1" || labels["ours"] != "" || labels["theirs"] != "1" {
		t.Errorf("got %q, and then %v", had, labels)
	}
}
