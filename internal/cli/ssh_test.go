package cli

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
)

func TestOnlyAddressesReachSSH(t *testing.T) {
	machine := &v1.Machine{}
	machine.Status.Addresses = []corev1.NodeAddress{
		{Type: corev1.NodeExternalIP, Address: "-oProxyCommand=touch x"}, {Type: corev1.NodeExternalIP, Address: "2001:db8::1"},
		{Type: corev1.NodeExternalIP, Address: "192.0.2.1"}, {Type: corev1.NodeInternalIP, Address: "fd00::1%$(id)"},
	}
	for _, test := range []struct {
		options       sshOptions
		bastion, want string
	}{
		{sshOptions{}, "", "192.0.2.1"},
		{sshOptions{}, "x; id", "192.0.2.1"},
		{sshOptions{login: "core"}, "192.0.2.9", "-J core@192.0.2.9:22 core@fd00::1"},
		{sshOptions{private: true}, "192.0.2.9", "fd00::1"},
	} {
		home := &v1.WorkloadCluster{Status: v1.WorkloadClusterStatus{Infrastructure: v1.InfrastructureStatus{BastionAddress: test.bastion}}}
		if got, err := test.options.route(machine, home); err != nil || strings.Join(got, " ") != test.want {
			t.Errorf("%+v: got %q and %v, want %s", test, got, err, test.want)
		}
	}
	machine.Status.Addresses = machine.Status.Addresses[:3]
	if got, err := (&sshOptions{private: true}).route(machine, &v1.WorkloadCluster{}); err == nil || !strings.Contains(err.Error(), "no private address") {
		t.Errorf("--private with public addresses alone: got %q and %v", got, err)
	}
}
