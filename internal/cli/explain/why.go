package explain

import (
	"cmp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
)

// Explanation says why an object is as it is.
type Explanation struct {
	Ref   `json:",inline"`
	Ready bool `json:"ready"`
	// Chain leads from the object to the root cause, which is last. It is empty if the object is Ready.
	Chain []Finding `json:"chain,omitempty"`
	// Advice is for the root cause.
	Advice *Advice `json:"advice,omitempty"`
	// NextAt is when Drover will next act on the root cause, if that is set.
	NextAt time.Time `json:"nextAt,omitzero"`
	// Notes are the other reasons that show on the object, on what is below it, and on what it depends on.
	Notes    []Note   `json:"notes,omitempty"`
	Timeline []Moment `json:"timeline,omitempty"`
	Console  *Console `json:"console,omitempty"`
}

// Note is a finding beside the root cause.
type Note struct {
	Finding `json:",inline"`
	// Others counts the further objects of that kind with the same reason.
	Others int    `json:"others,omitempty"`
	Advice Advice `json:"advice"`
}

// Console is the end of an instance's console log, or why it cannot be read.
type Console struct {
	Machine string   `json:"machine"`
	Lines   []string `json:"lines,omitempty"`
	// Failure is where the bootstrap failed and why, if its last word on the console says so.
	Failure string `json:"failure,omitempty"`
	Error   string `json:"error,omitempty"`
}

// Why explains an object of the fleet. The caller adds the timeline and the console, which take more reads.
func (f *Fleet) Why(ref Ref, shell Shell) *Explanation {
	e := &Explanation{Ref: ref, Chain: f.chain(ref)}
	if e.Ready = len(e.Chain) == 0; !e.Ready {
		root := e.Chain[len(e.Chain)-1]
		e.Advice = new(f.advise(root.Reason, e.path(), shell))
		f.schedule(e, root)
	}
	e.Notes = f.notes(e, shell)
	return e
}

func (e *Explanation) path() []Ref {
	return lists.Map(e.Chain, func(link Finding) Ref { return link.Ref })
}

// chain follows each status to the object that it names, and takes that object's own word, which is newer.
func (f *Fleet) chain(ref Ref) []Finding {
	var chain []Finding
	for link := trouble(f.objects[ref]); !link.none(); {
		if link.by.Name == "" {
			return append(chain, link)
		}
		own, quoted, _ := strings.Cut(link.Message, model.Naming(link.by))
		next := Finding{Ref: ref.sibling(link.by.Kind, link.by.Name), Reason: link.Reason, Message: cmp.Or(quoted, own), Since: link.Since}
		if own == "" {
			link.Message = ""
		}
		chain = append(chain, link)
		// Where the object has nothing to say, or would lead in a circle, the quoted message stands.
		seen := slices.ContainsFunc(chain, func(earlier Finding) bool { return earlier.Ref == next.Ref })
		if object := f.objects[next.Ref]; object != nil && !seen && !fault(object).none() {
			next = fault(object)
		}
		link = next
	}
	return nil
}

// schedule adds what the pool and the health controller have said about their next step.
func (f *Fleet) schedule(e *Explanation, root Finding) {
	var pool v1.Pool
	switch object := f.objects[root.Ref].(type) {
	case v1.Pool:
		pool = object
	case *v1.Machine:
		pool, _ = f.objects[f.poolOf(object)].(v1.Pool)
		if repair := object.Status.Repair; repair != nil && repair.Reason != "" && repair.Next != "" && !model.Deleting(object) {
			e.Advice.Next = sentence(repair.Next)
			e.Chain[len(e.Chain)-1].Message = strings.TrimSuffix(root.Message, "; "+repair.Next)
			e.NextAt = model.Either(repair.NextAt, &metav1.Time{}).UTC()
		}
	}
	if pool == nil {
		return
	}
	for _, backoff := range []v1.Backoff{pool.PoolStatus().CreateBackoff, pool.PoolStatus().ReplaceBackoff} {
		if backoff.NextAttempt != nil && backoff.Reason == root.Reason && e.NextAt.IsZero() {
			e.NextAt = backoff.NextAttempt.Time
		}
	}
}

func (f *Fleet) notes(e *Explanation, shell Shell) []Note {
	scope := slices.Concat([]Ref{e.Ref}, f.below(e.Ref), e.path())
	for _, ref := range scope {
		around := f.around(ref)
		scope = append(scope, around.cluster, around.account)
	}
	var notes []Note
	for _, ref := range lists.Unique(scope) {
		object := f.objects[ref]
		if object == nil {
			continue
		}
		found := warnings(object)
		// A finding that names another object is that one's to report.
		if own := fault(object); !own.none() && own.by.Name == "" {
			found = slices.Insert(found, 0, own)
		}
		counted := map[string]bool{}
		for _, finding := range found {
			if counted[finding.Reason] || e.covers(finding) {
				continue
			}
			counted[finding.Reason] = true
			if i := slices.IndexFunc(notes, func(note Note) bool { return note.Reason == finding.Reason }); i < 0 {
				notes = append(notes, Note{Finding: finding, Advice: f.advise(finding.Reason, []Ref{ref}, shell)})
			} else if notes[i].Kind == finding.Kind {
				notes[i].Others++
			}
		}
	}
	slices.SortStableFunc(notes, func(a, b Note) int { return cmp.Compare(model.Severity(b.Reason), model.Severity(a.Reason)) })
	return notes
}

// covers reports whether the chain makes a finding needless: it says as much, or the finding only waits for it.
func (e *Explanation) covers(finding Finding) bool {
	advice, known := adviceFor(finding.Reason)
	routine := known && advice.Steps[0] == wait
	return slices.ContainsFunc(e.Chain, func(link Finding) bool {
		return routine || link.Reason == finding.Reason || link.Reason == v1.ReasonNodeNotReady && finding.Reason == v1.ReasonNodeUnhealthy
	})
}

// surroundings are the objects that advice about one object may speak of. Some are zero.
type surroundings struct {
	cluster, pool, machine, account Ref
	node                            string
}

func (f *Fleet) around(ref Ref) (s surroundings) {
	switch o := f.objects[ref].(type) {
	case *v1.Machine:
		s.cluster, s.account = ref.sibling(v1.KindWorkloadCluster, o.Spec.ClusterName), ref.sibling(v1.KindCloudAccount, o.Spec.AccountName)
		s.pool = f.poolOf(o)
		if o.Status.NodeRef != nil {
			s.node = o.Status.NodeRef.Name
		}
	case v1.Pool:
		spec := o.PoolSpec()
		s.cluster, s.account = ref.sibling(v1.KindWorkloadCluster, spec.ClusterName), ref.sibling(v1.KindCloudAccount, spec.Template.Spec.AccountName)
	case *v1.MachineHealthCheck:
		s.cluster = ref.sibling(v1.KindWorkloadCluster, o.Spec.ClusterName)
	case *v1.WorkloadCluster:
		if o.Spec.Infrastructure != nil {
			s.account = ref.sibling(v1.KindCloudAccount, o.Spec.Infrastructure.AccountName)
		}
	}
	switch ref.Kind {
	case v1.KindWorkloadCluster:
		s.cluster = ref
	case v1.KindMachineDeployment, v1.KindMachineSet:
		s.pool = ref
	case v1.KindMachine:
		s.machine = ref
	case v1.KindCloudAccount:
		s.account = ref
	}
	return s
}

// Booting returns the root cause's Machine if its console log may show what is wrong, or nil.
func (f *Fleet) Booting(e *Explanation) *v1.Machine {
	if e.Ready {
		return nil
	}
	root := e.Chain[len(e.Chain)-1]
	machine, _ := f.objects[root.Ref].(*v1.Machine)
	if machine == nil || machine.Spec.Attempt == nil || machine.Spec.Attempt.InstanceID == "" {
		return nil
	}
	switch root.Reason {
	case v1.ReasonNodeNotJoined, v1.ReasonNodeStartupTimeout, v1.ReasonNodeNotReady, v1.ReasonNodeUnhealthy, v1.ReasonInstanceFailed, v1.ReasonInstanceStopped:
		return machine
	}
	return nil
}

// Witnesses returns the objects whose history bears on the explanation: the root cause's, and its pool.
// A Machine that is asked about is its own witness.
func (f *Fleet) Witnesses(e *Explanation) []metav1.Object {
	ref := e.Ref
	for _, link := range e.Chain {
		if f.objects[link.Ref] != nil && e.Kind != v1.KindMachine {
			ref = link.Ref
		}
	}
	objects := []metav1.Object{f.objects[ref]}
	if pool := f.around(ref).pool; pool != ref && f.objects[pool] != nil {
		objects = append(objects, f.objects[pool])
	}
	return objects
}

// secretOf names the Secret that holds the credentials for an object: a cluster's own, and otherwise its account's.
func (f *Fleet) secretOf(ref Ref) string {
	var secret *v1.SecretRef
	if cluster, isCluster := f.objects[ref].(*v1.WorkloadCluster); isCluster {
		secret = cluster.KubeconfigSecret()
	} else if account, found := f.objects[f.around(ref).account].(*v1.CloudAccount); found {
		secret = account.Spec.SecretRef
	}
	if secret == nil {
		return ""
	}
	return "secret/" + secret.Name
}
