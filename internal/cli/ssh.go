package cli

import (
	"errors"
	"fmt"
	"net/netip"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/explain"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/kube"
)

var loginName = regexp.MustCompile(`^\w[-\w.]*$`)

type sshOptions struct {
	clusterFlags
	login          string
	private, print bool
}

func sshCommand() *cobra.Command {
	var o sshOptions
	command := &cobra.Command{
		Use: "ssh MACHINE [-- SSH-ARGUMENTS]", Short: "Log in to a Machine with your own ssh",
		Long: `Log in to a Machine with your own ssh, through the cluster's bastion if it has one.
What follows -- goes to ssh, after the address: options, and then a command.
The exit code is ssh's.`,
		Example: "  drover ssh pool-4xq2b -l ubuntu\n  drover ssh node/pool-4xq2b -- -i ~/.ssh/nodes journalctl -u kubelet",
		Args: func(command *cobra.Command, args []string) error {
			own, _ := splitAtDash(command, args)
			if err := oneTarget("a Machine")(command, own); err != nil {
				return fmt.Errorf("%w; put a command for it after --", err)
			} else if strings.Contains(own[0], "@") {
				return errors.New("give the user with -l, and not before an @")
			}
			return nil
		},
		ValidArgsFunction: o.completeTargets(machineKind...),
		RunE: func(command *cobra.Command, args []string) error {
			if o.login != "" && !loginName.MatchString(o.login) {
				return usageErrorf("--login: %q is not a user's name; use letters, digits, dots, hyphens and underscores", o.login)
			}
			own, passed := splitAtDash(command, args)
			return o.withTarget(command.Context(), own, machineKind, func(c *cluster, object client.Object) error {
				machine := object.(*v1.Machine)
				home, err := kube.Find[v1.WorkloadCluster](command.Context(), c, model.Sibling(machine, machine.Spec.ClusterName))
				if err != nil {
					return err
				}
				route, err := o.route(machine, model.Either(home, &v1.WorkloadCluster{}))
				if err != nil {
					return err
				}
				return o.run(command, slices.Concat(route, passed))
			})
		},
	}
	o.addTo(command)
	command.Flags().StringVarP(&o.login, "login", "l", "", "user to log in as, on the bastion too (default: ssh's)")
	command.Flags().BoolVar(&o.private, "private", false, "go straight to the private address, as from within its network")
	command.Flags().BoolVar(&o.print, "print", false, "print the command instead of running it")
	return command
}

func splitAtDash(command *cobra.Command, args []string) (before, after []string) {
	if dash := command.ArgsLenAtDash(); dash >= 0 {
		return args[:dash], args[dash:]
	}
	return args, nil
}

// route returns ssh's arguments up to the address. Only what parses as an address gets into them.
func (o *sshOptions) route(machine *v1.Machine, home *v1.WorkloadCluster) (arguments []string, _ error) {
	user, order := "", []corev1.NodeAddressType{corev1.NodeExternalIP, corev1.NodeInternalIP}
	if o.login != "" {
		user = o.login + "@"
	}
	bastion, err := netip.ParseAddr(home.Status.Infrastructure.BastionAddress)
	if jumps := err == nil && !o.private && machine.Annotations[v1.AnnotationBastion] == ""; jumps || o.private {
		if slices.Reverse(order); jumps {
			arguments = []string{"-J", user + netip.AddrPortFrom(bastion.WithZone(""), 22).String()}
		}
	}
	address := explain.Address(machine, order...)
	if o.private && address != explain.Address(machine, corev1.NodeInternalIP) {
		return nil, fmt.Errorf("%s has no private address; leave out --private", explain.RefOf(machine))
	} else if address == "" {
		return nil, fmt.Errorf("%s has no address yet; drover why says what it waits for", explain.RefOf(machine))
	}
	return append(arguments, user+address), nil
}

func (o *sshOptions) run(command *cobra.Command, arguments []string) error {
	if o.print {
		sayf(command, "ssh %s", strings.Join(lists.Map(arguments, quoted), " "))
		return nil
	}
	ssh := exec.CommandContext(command.Context(), "ssh", arguments...) //nolint:gosec // They are addresses, and the user's own words.
	ssh.Stdin, ssh.Stdout, ssh.Stderr = command.InOrStdin(), command.OutOrStdout(), command.ErrOrStderr()
	err := ssh.Run()
	if exit, ran := errors.AsType[*exec.ExitError](err); ran && exit.Exited() {
		return exitQuietly(exit.ExitCode())
	} else if command.Context().Err() != nil {
		return command.Context().Err()
	}
	return err
}
