package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/explain"
	"drover.dev/drover/internal/cli/terminal"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
)

var poolKinds = []string{v1.KindMachineDeployment, v1.KindMachineSet}

// target is an object as a command line names it: KIND/NAME, KIND NAME, or a NAME of any kind that the command takes.
type target struct {
	kinds []string
	name  string
	// node is true if the name is that of a Machine's Node.
	node bool
}

func kindsCalled(word string) []string {
	word = strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(word), "."+v1.GroupVersion.Group), "."+v1.GroupVersion.Version)
	for kind, short := range explain.ShortNames {
		if word == short || strings.TrimSuffix(word, "s") == strings.ToLower(kind) {
			return []string{kind}
		}
	}
	return map[string][]string{"cluster": {v1.KindWorkloadCluster}, "account": {v1.KindCloudAccount}, "pool": poolKinds, "node": machineKind}[strings.TrimSuffix(word, "s")]
}

func parseTarget(args []string, allowed ...string) (target, error) {
	t := target{kinds: allowed, name: strings.Join(args, "/")}
	if word, name, hasKind := strings.Cut(t.name, "/"); hasKind {
		t.name, t.node = name, strings.TrimSuffix(strings.ToLower(word), "s") == "node"
		t.kinds = slices.DeleteFunc(slices.Clone(kindsCalled(word)), func(kind string) bool { return !slices.Contains(allowed, kind) })
		if len(t.kinds) == 0 {
			choices := lists.Map(allowed, func(kind string) string { return fmt.Sprintf("%s (%s)", explain.ShortNames[kind], kind) })
			return t, usageErrorf("%q is not a kind that this command takes; use %s", word, strings.Join(choices, ", "))
		}
	}
	if len(validation.IsDNS1123Subdomain(t.name)) > 0 {
		return t, usageErrorf("%q is not an object's name; use lower-case letters, digits, hyphens and dots", sanitize.Shorten(t.name, 80))
	}
	return t, nil
}

// find reads the target. Where a bare name fits several kinds, the first of them counts.
func (c *cluster) find(ctx context.Context, t target) (client.Object, error) {
	if t.node {
		return c.machineOf(ctx, t.name)
	}
	for _, kind := range t.kinds {
		object := c.newObject(kind)
		if err := c.Get(ctx, model.Key{Namespace: c.namespace, Name: t.name}, object); client.IgnoreNotFound(err) != nil || lacksCRDs(err) {
			return nil, fmt.Errorf("reading %s %s: %w", kind, t.name, err)
		} else if err == nil {
			return object, nil
		}
	}
	what := "no " + strings.Join(t.kinds, " or ")
	if len(t.kinds) > len(poolKinds) && slices.Contains(t.kinds, v1.KindMachine) {
		what = "nothing named"
	}
	return nil, fmt.Errorf("namespace %s has %s %s; %s", c.namespace, what, t.name,
		cmp.Or(c.elsewhere(ctx, t.kinds, client.MatchingFields{"metadata.name": t.name}), "drover status -A shows what there is"))
}

func (c *cluster) machineOf(ctx context.Context, node string) (client.Object, error) {
	fleet, err := c.fleet(ctx, v1.KindMachine)
	if err != nil {
		return nil, err
	}
	found := slices.DeleteFunc(explain.All[*v1.Machine](fleet), func(machine *v1.Machine) bool {
		return model.Either(machine.Status.NodeRef, &v1.NodeRef{Name: machine.NodeName()}).Name != node
	})
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("no Machine of namespace %s has a Node %s; if Drover keeps it, its annotation %s has the namespace", c.namespace, node, v1.AnnotationMachineNamespace)
	case 1:
		return found[0], nil
	default:
		return nil, fmt.Errorf("Machines %s and %s both have a Node %s; name the Machine", found[0].Name, found[1].Name, node) //nolint:staticcheck // It is a kind.
	}
}

// withTarget runs a command's work on the object that its arguments name.
func (f *clusterFlags) withTarget(ctx context.Context, args, kinds []string, work func(*cluster, client.Object) error) error {
	t, err := parseTarget(args, kinds...)
	if err != nil {
		return err
	}
	return f.use(func(c *cluster) error {
		object, err := c.find(ctx, t)
		if err != nil {
			return err
		}
		return work(c, object)
	})
}

// targetCommand completes a command whose one argument is an object of one of the kinds.
func targetCommand[T client.Object](where *clusterFlags, what string, kinds []string, command *cobra.Command, work func(*cobra.Command, *cluster, T) error) *cobra.Command {
	command.Args, command.ValidArgsFunction = oneTarget(what), where.completeTargets(kinds...)
	command.RunE = func(command *cobra.Command, args []string) error {
		return where.withTarget(command.Context(), args, kinds, func(c *cluster, object client.Object) error {
			return work(command, c, object.(T))
		})
	}
	return command
}

// elsewhere suggests a namespace that has such objects, if the user may see one.
func (c *cluster) elsewhere(ctx context.Context, kinds []string, options ...client.ListOption) string {
	objects, _, err := c.list(ctx, kinds, append(options, client.Limit(1))...)
	if err != nil || len(objects) == 0 {
		return ""
	}
	return "try -n " + objects[0].GetNamespace()
}

// completeTargets offers the objects of some kinds as KIND/NAME or, if there is one kind, by name.
func (f *clusterFlags) completeTargets(kinds ...string) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) (choices []string, _ cobra.ShellCompDirective) {
		c, err := f.connect()
		if err != nil || len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		fleet, _ := c.fleet(command.Context(), kinds...) // A completion has no place for an error.
		for _, ref := range fleet.Refs() {
			choice := ref.Arg()
			if len(kinds) == 1 && !strings.Contains(typed, "/") {
				choice = ref.Name
			}
			if strings.HasPrefix(choice, typed) {
				choices = append(choices, choice)
			}
		}
		return choices, cobra.ShellCompDirectiveNoFileComp
	}
}

var needsNoQuotes = regexp.MustCompile(`^[-\w./:@]+$`)

// quoted returns a word as a shell needs it.
func quoted(word string) string {
	if needsNoQuotes.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// shell returns how to spell a command that reaches the same cluster as this one.
func (f *clusterFlags) shell(command *cobra.Command) explain.Shell {
	var flags []string
	for _, flag := range [][2]string{{"--kubeconfig", f.kubeconfig}, {"--context", f.context}} {
		if flag[1] != "" {
			flags = append(flags, flag[0], quoted(flag[1]))
		}
	}
	return explain.Shell{Program: command.Root().DisplayName(), Flags: strings.Join(flags, " ")}
}

func (f *clusterFlags) view(command *cobra.Command) explain.View {
	return explain.View{Screen: terminal.Of(command.OutOrStdout()), Shell: f.shell(command), Now: time.Now(), Namespaces: f.allNamespaces}
}

func oneTarget(what string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) == 1 || len(args) == 2 && kindsCalled(args[0]) != nil {
			return nil
		}
		return errors.New("name " + what + ", and only one")
	}
}
