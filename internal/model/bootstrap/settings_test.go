package bootstrap

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	ignition "github.com/coreos/ignition/v2/config/v3_3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	v1 "drover.dev/drover/api/v1"
)

func mustBoot(t *testing.T, in Input, programs ...string) host {
	t.Helper()
	h, err := boot(t, in, programs...)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

var credentials = &v1.SecretRef{Name: "login"}

func TestAFileFromASecretArrivesWholeAndPrivate(t *testing.T) {
	_, config := render(t, input(v1.KubeadmBootstrap{Files: []v1.File{fromSecret("/key", "login", "binary")}}))
	if file := config.Files[len(config.Files)-1]; file.Content != "\xff\x00hush" || file.Permissions != "0600" {
		t.Errorf("got %+v", file)
	}
}

func TestTheNodeRegistersWithItsLabelsAndTaints(t *testing.T) {
	in := input(v1.KubeadmBootstrap{KubeletConfiguration: &runtime.RawExtension{Raw: []byte(`{"maxPods":42}`)}})
	in.Pool, in.Placement = "pool", v1.Placement{Type: "Big (GPU)", Zone: "a", CapacityType: v1.Spot}
	in.Spec.StartupTaints = []v1.Taint{{Key: "starting", Effect: corev1.TaintEffectNoExecute}}
	_, config := render(t, in)
	wantParts(t, config.file(joinFile), "key: starting", "directory: /etc/drover/patches",
		"drover.dev/capacity-type=Spot,drover.dev/machine-id=id,drover.dev/pool=pool,node.kubernetes.io/instance-type=Big--GPU,topology.kubernetes.io/zone=a\n")
	wantParts(t, config.file("/etc/drover/patches/kubeletconfiguration+merge.json"), `{"maxPods":42}`)

	in.CloudProvider = v1.CloudProviderExternal
	_, config = render(t, in)
	wantParts(t, config.file(joinFile), "drover.dev/pool=pool\n", "name: node-ip\n    value: 0.0.0.0")
}

func TestFlagsThatOnlyTheServerKnows(t *testing.T) {
	// As ip -o prints them, and then the range that the stand-in finds them by.
	const addresses = `2: eth0 inet 203.0.113.5/20 203.0.113.0/24 scope global
2: eth0 inet 10.17.0.5/16 10.0.0.0/8 10.17.0.0/16 scope global
3: docker0 inet 172.17.0.1/16 172.16.0.0/12 scope global
4: eth1 inet 192.168.4.2/20 192.168.0.0/16 scope global
5: eth2 inet 10.1.0.2/24 10.0.0.0/8 scope global
`
	for _, test := range []struct{ version, nodeIP, instanceID, want string }{
		{"v1.34.3", v1.NodeIPPrivate, "i-0abc", "node-ip=192.168.4.2 provider-id=aws:///a/i-0abc"},
		{"v1.30.3", "10.17.0.0/16", "i-0abc", "node-ip=10.17.0.5 provider-id=aws:///a/i-0abc"},
		{"v1.34.3", "", "iid-datasource-none", "node-ip=0.0.0.0 provider-id="},
	} {
		in := input(v1.KubeadmBootstrap{NodeIP: test.nodeIP, Files: []v1.File{
			{Path: "/etc/addresses", Content: addresses}, {Path: "/var/lib/cloud/data/instance-id", Content: test.instanceID + "\n"},
		}})
		in.Spec.Version, in.CloudProvider, in.Traits.BootProviderID, in.ProviderIDPrefix = test.version, v1.CloudProviderExternal, true, "aws:///a/"
		text := []byte(mustBoot(t, in, "apt-get").read("joined-with"))
		var listed joinConfig[[]argument]
		var named joinConfig[map[string]string]
		flags := map[string]string{}
		if yaml.UnmarshalStrict(text, &listed) == nil {
			for _, flag := range listed.NodeRegistration.KubeletExtraArgs {
				flags[flag.Name] += flag.Value
			}
		} else if yaml.UnmarshalStrict(text, &named) == nil {
			flags = named.NodeRegistration.KubeletExtraArgs
		}
		if got := fmt.Sprintf("node-ip=%s provider-id=%s", flags["node-ip"], flags["provider-id"]); got != test.want {
			t.Errorf("got %s, want %s, in:\n%s", got, test.want, text)
		}
	}
}

func TestTheHostsFirewallIsOpened(t *testing.T) {
	in := input(v1.KubeadmBootstrap{HostFirewall: []v1.HostFirewallRule{{From: []v1.CIDR{"0.0.0.0/0"}, Ports: []string{"10250/tcp", "1-9/udp"}}, {From: []v1.CIDR{"fd00::/8"}}}})
	wantInOrder(t, mustBoot(t, in, "apt-get", "ufw").read("calls"),
		"ufw allow from 0.0.0.0/0 to any port 10250 proto tcp\n", "port 1:9 proto udp\n", "ufw allow from fd00::/8\n", "ufw default allow routed", "kubeadm join")
	wantInOrder(t, mustBoot(t, in, "dnf", "firewall-cmd").read("calls"),
		"family=ipv4 source address=0.0.0.0/0 port port=10250 protocol=tcp accept", "family=ipv6 source address=fd00::/8 accept", "--set-target ACCEPT", "--reload", "kubeadm join")
	if calls := mustBoot(t, input(v1.KubeadmBootstrap{}), "apt-get", "ufw").read("calls"); strings.Contains(calls, "ufw") {
		t.Errorf("the firewall was changed without a rule:\n%s", calls)
	}
}

func TestThePackagedContainerdConfigurationIsNotTakenForAChoice(t *testing.T) {
	for config, kept := range map[string]bool{"packaged": false, "mine": true} {
		in := input(v1.KubeadmBootstrap{Files: []v1.File{{Path: "/etc/containerd/config.toml", Content: config}}})
		if got := mustBoot(t, in, "apt-get", "dpkg-query", "containerd").read("etc/containerd/config.toml"); (got == config) != kept || strings.Contains(got, "SystemdCgroup = true") == kept {
			t.Errorf("%q became %q", config, got)
		}
	}
}

func TestTheRunningKernelGetsItsModules(t *testing.T) {
	h := mustBoot(t, input(v1.KubeadmBootstrap{Files: []v1.File{{Path: "/etc/lacks-modules"}}}), "dnf")
	wantInOrder(t, h.read("calls"), "modprobe", "dnf install -y kernel-modules-extra-6.12.0-55.el10.x86_64\n", "modprobe", "sysctl", "kubeadm join")
}

func TestAnIPv6EndpointTurnsForwardingOn(t *testing.T) {
	for endpoint, want := range map[string]bool{"[2001:db8::1]:6443": true, "192.0.2.1:6443": false} {
		in := input(v1.KubeadmBootstrap{})
		in.Endpoint = endpoint
		if got := mustBoot(t, in, "apt-get").read("etc/sysctl.d/90-drover.conf"); strings.Contains(got, "net.ipv6.conf.default.forwarding = 1") != want {
			t.Errorf("%s:\n%s", endpoint, got)
		}
	}
}

func TestTheContainerdVersionIsPinned(t *testing.T) {
	for _, test := range []struct{ version, manager, want string }{
		{"1.7", "apt-get", ""}, {"v1.7.29", "apt-get", ""}, {"1.7.2", "apt-get", "containerd.io=1.7.2-*"}, {"2.1", "apt-get", "containerd.io=2.1.*"}, {"2.1.5", "dnf", "containerd-2.1.5-*"},
	} {
		calls := mustBoot(t, input(v1.KubeadmBootstrap{ContainerdVersion: test.version}), test.manager, "containerd", "kubelet", "kubeadm").read("calls")
		if strings.Contains(calls, "install") != (test.want != "") || !strings.Contains(calls, test.want) {
			t.Errorf("%s on an image with 1.7.29: want %q in:\n%s", test.version, test.want, calls)
		}
	}
}

func TestOnlyThePackageMirrorGetsItsCredentials(t *testing.T) {
	in := input(v1.KubeadmBootstrap{ContainerdVersion: "2.1", PackageMirror: v1.PackageMirror{
		Kubernetes: "https://mirror.invalid/k8s", KubernetesKey: "https://mirror.invalid/k8s/new.key", SecretRef: credentials,
	}})
	h := mustBoot(t, in, "apt-get")
	wantInOrder(t, h.read("calls"), "60 -o /etc/apt/keyrings/containerd.asc https://download.docker.com/linux/debian/gpg",
		"-u me:"+password+" -o /etc/apt/keyrings/kubernetes.asc https://mirror.invalid/k8s/new.key")
	if got := h.read("etc/apt/auth.conf.d/drover.conf"); got != "machine https://mirror.invalid/k8s/ login me password "+password+"\n" {
		t.Errorf("apt's credentials: %q", got)
	}
	rhel := mustBoot(t, in, "dnf")
	wantParts(t, rhel.read("etc/yum.repos.d/drover-kubernetes.repo"), "gpgkey=https://mirror.invalid/k8s/new.key\n", "username=me\npassword="+password+"\n")
	if strings.Contains(h.console+rhel.console, "hush") {
		t.Error("the password is on the console")
	}
}

func TestRegistryMirrors(t *testing.T) {
	h := mustBoot(t, input(v1.KubeadmBootstrap{RegistryMirrors: []v1.RegistryMirror{
		{Registry: "docker.io", URL: "https://near.invalid:5000/v2/hub/", SecretRef: credentials}, {Registry: "docker.io", URL: "http://far.invalid"}, {Registry: "*", URL: "https://all.invalid"},
	}}), "apt-get")
	wantInOrder(t, h.read("etc/containerd/certs.d/docker.io/hosts.toml"), `[host."https://near.invalid:5000/v2/hub"]`, "override_path = true", `[host."http://far.invalid"]`, "override_path = false")
	wantParts(t, h.read("etc/containerd/certs.d/_default/hosts.toml"), "all.invalid")
	wantInOrder(t, h.read("etc/containerd/config.toml"), " config_path = '/etc/containerd/certs.d'", `plugin_config_path = ""`,
		`[plugins."io.containerd.cri.v1.images".registry.configs."near.invalid:5000".auth]`, `password = "hush\"it's\"100%41\\$(ü)"`)
}

func TestIgnitionJoinsFlatcar(t *testing.T) {
	in := input(v1.KubeadmBootstrap{Format: v1.FormatIgnition, Files: []v1.File{fromSecret("/etc//key", "login", "binary")}})
	in.Spec.Instance.SSHAuthorizedKeys, in.Traits.MaxUserData, in.Traits.BinaryUserData = []string{"ssh-ed25519 A", "ssh-ed25519 A"}, 16<<10, true
	data, err := Render(in)
	if err != nil {
		t.Fatal(err)
	}
	config, report, err := ignition.Parse(data)
	if err != nil || len(report.Entries) > 0 || fmt.Sprintln(config.Passwd.Users[0].Name, config.Passwd.Users[0].SSHAuthorizedKeys) != "core [ssh-ed25519 A]\n" {
		t.Fatalf("%v %s in %s", err, report, data)
	}
	h := newHost(t, "containerd")
	// The extension brings these.
	h.write("bin/curl", standIn+`cp "$ROOT/bin/sleep" "$ROOT/bin/kubeadm"`)
	for _, file := range config.Storage.Files {
		content, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(*file.Contents.Source, "data:;base64,"))
		if err != nil {
			t.Fatal(err)
		}
		if file.Contents.Compression != nil {
			content = []byte(unpack(t, bytes.NewReader(content)))
		}
		h.place(file.Path, string(content))
	}
	_, program, _ := strings.Cut(*config.Systemd.Units[0].Contents, "ExecStart=")
	if h, err = h.run(strings.Fields(program)[0]); err != nil || h.read("etc/key") != "\xff\x00hush" || h.read("etc/hostname") != "node\n" {
		t.Errorf("error %v, key %q, host name %q", err, h.read("etc/key"), h.read("etc/hostname"))
	}
	wantInOrder(t, h.read("calls"), "https://extensions.flatcar.org/extensions/kubernetes-v1.34.3-arm64.raw", "systemctl restart systemd-sysext", "kubeadm join")
}
