package explain

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

// Advice is what a reason means, what Drover does about it, and what an operator can do.
type Advice struct {
	Meaning string `json:"meaning"`
	Next    string `json:"next"`
	Steps   []Step `json:"steps"`
}

// Step is one thing that an operator can do.
type Step struct {
	Text string `json:"text"`
	// Command does it. In the table of reasons it has words in capitals for the objects.
	Command string `json:"command,omitempty"`
}

// Shell is how the operator runs commands, so that a suggested one reaches the same cluster.
type Shell struct {
	// Program is "drover" or "kubectl drover".
	Program string
	// Flags choose the management cluster. They are quoted already.
	Flags string
}

// Command completes a command for a namespace of the management cluster.
func (s Shell) Command(command, namespace string) string {
	if rest, ours := strings.CutPrefix(command, "drover "); ours {
		command = s.Program + " " + rest
	}
	if namespace != "" {
		command += " -n " + namespace
	}
	return strings.TrimSpace(command + " " + s.Flags)
}

var (
	placeholder = regexp.MustCompile(`\b(CLUSTER|POOL|MACHINE|ACCOUNT|SECRET|NODE|OBJECT)\b`)
	plainWord   = regexp.MustCompile(`^[a-z0-9][-./a-z0-9]*$`)
)

// advise returns a reason's advice about the last of the objects on a path. It leaves out the steps that
// speak of an object that is not there, such as the pool of a Machine that has none.
func (f *Fleet) advise(reason string, path []Ref, shell Shell) Advice {
	general, known := adviceFor(reason)
	if !known {
		return Advice{
			Meaning: "This version of the command does not know the reason.", Next: "See the message.",
			Steps: []Step{{Text: "Use the version of the command that the controller has."}},
		}
	}
	general = f.adapt(general, reason, path)
	names := f.names(path)
	advice := Advice{Meaning: general.Meaning, Next: general.Next}
	for _, step := range general.Steps {
		complete, inWorkload := true, strings.HasPrefix(step.Text, inTheWorkloadCluster)
		step.Command = placeholder.ReplaceAllStringFunc(step.Command, func(word string) string {
			complete = complete && plainWord.MatchString(names[word])
			return names[word]
		})
		if step.Command != "" && !inWorkload {
			step.Command = shell.Command(step.Command, path[0].Namespace)
		}
		if complete {
			advice.Steps = append(advice.Steps, step)
		}
	}
	return advice
}

// adapt corrects the table's advice where it does not fit the objects on the path.
func (f *Fleet) adapt(advice Advice, reason string, path []Ref) Advice {
	var pool Ref
	var deleting, requested, budgeted bool
	for _, ref := range path {
		pool = cmp.Or(f.around(ref).pool, pool)
		if machine, is := f.objects[ref].(*v1.Machine); is {
			deleting, requested = deleting || model.Deleting(machine), requested || replaceRequested(machine)
		}
		// Only the message tells a budget from a webhook, or from a pod that does not end.
		budgeted = budgeted || (f.objects[ref] != nil && strings.Contains(trouble(f.objects[ref]).Message, "PodDisruptionBudget"))
	}
	revisions := slices.DeleteFunc(All[*v1.MachineSet](f), func(set *v1.MachineSet) bool {
		return RefOf(set).sibling(v1.KindMachineDeployment, set.Spec.DeploymentName) != pool
	})
	advice.Steps = slices.DeleteFunc(slices.Clone(advice.Steps), func(step Step) bool {
		return step == undo && (len(revisions) < 2 || deleting) || step == abandon && !deleting || (step == retry || step == replace) && deleting
	})
	if !budgeted {
		advice.Steps = withoutBudget(advice.Steps, reason)
	}
	if requested && reason != ReasonReplaceRequested {
		pending := run("Its replacement has been asked for; see how far that has come", "drover why POOL")
		advice.Steps = append([]Step{pending}, slices.DeleteFunc(advice.Steps, func(step Step) bool { return step == wait || step == replace })...)
	}
	switch reason {
	case v1.ReasonInvalidConfiguration, v1.ReasonQuotaExceeded, v1.ReasonUnauthorized, v1.ReasonCloudUnavailable, v1.ReasonAccountChanged,
		v1.ReasonAccountNotFound, v1.ReasonSecretNotFound, v1.ReasonClusterChanged:
		if deleting {
			advice.Next, advice.Steps = "It keeps the deleted Machine, and keeps trying, until its server is gone.", append(advice.Steps, abandon)
		} else if advice.Next == probes && path[len(path)-1].Kind != v1.KindMachine {
			advice.Next = waitsForEdit
		}
	}
	return advice
}

// withoutBudget keeps the steps from blaming a disruption budget.
func withoutBudget(all []Step, reason string) []Step {
	i := slices.Index(all, easeBudget)
	switch {
	case i < 0:
		return all
	case reason == v1.ReasonRebootRequested:
		return slices.Delete(all, i, i+1)
	default:
		return slices.Replace(all, i, i+1, say("No PodDisruptionBudget is named. Look at what the message does name: a pod's finalizers, an admission webhook, or the connection to the cluster."))
	}
}

func (f *Fleet) names(path []Ref) map[string]string {
	names := map[string]string{}
	for _, ref := range path {
		s := f.around(ref)
		for word, ref := range map[string]Ref{"CLUSTER": s.cluster, "POOL": s.pool, "MACHINE": s.machine, "ACCOUNT": s.account} {
			if f.objects[ref] != nil {
				names[word] = ref.Arg()
			}
		}
		names["NODE"] = cmp.Or(s.node, names["NODE"])
		if f.objects[ref] != nil {
			names["SECRET"], names["OBJECT"] = f.secretOf(ref), ref.Arg()
		}
	}
	return names
}

func adviceFor(reason string) (Advice, bool) {
	for _, topic := range topics {
		for _, entry := range topic.entries {
			if entry.reason == reason {
				return Advice{Meaning: entry.meaning, Next: entry.next, Steps: entry.steps}, true
			}
		}
	}
	return Advice{}, false
}
