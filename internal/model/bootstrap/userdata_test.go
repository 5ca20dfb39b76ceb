package bootstrap

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/yaml"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
)

var oddTexts = []string{
	"", " ", "\n", "no", "~", "0644", "1:30", "2001-01-01", "=", "<<", "- a: b # c", "---\n...\n", "{{ jinja }}", "!!binary x",
	"it's \"q\" $(touch x) `touch x` ${HOME} \\n \\", " lead\n", "trail \n", "a\n  b \n \n\nc\n", "a\n\n\n", "a\r\nb\r", "\ta\n",
	"ünï 世界 🐑\n", "a\u0085b\u2028c\u2029d\n", "\ufeff\u00a0\ufffe\uffff\U0010ffff", "\x00\x01\x1b\x7f", strings.Repeat("long  line ", 40) + "x\n",
}

var testCA = sync.OnceValue(func() []byte {
	certificates, _, err := certutil.GenerateSelfSignedCertKey("ca", nil, nil)
	if err != nil {
		panic(err)
	}
	return certificates
})

func input(settings v1.KubeadmBootstrap) Input {
	in := Input{Name: "node", Endpoint: "https://api.invalid", CA: testCA(), Token: DeriveToken([]byte("key"), "id")}
	in.Spec.Version, in.Spec.Bootstrap = "v1.34.3", &v1.Bootstrap{Kubeadm: &settings}
	in.Secrets = Secrets{
		"login":  {"username": []byte("me\n"), "password": []byte(password + "\r\n"), "binary": []byte("\xff\x00hush")},
		"spaced": {"username": []byte("me"), "password": []byte("hush hush")},
		"torn":   {"username": []byte("me"), "password": []byte("hush\nhush")},
	}
	return in
}

const password = `hush"it's"100%41\$(ü)`

func fromSecret(path, secret, key string) v1.File {
	return v1.File{Path: path, ContentFrom: &v1.SecretKeyRef{SecretRef: v1.SecretRef{Name: secret}, Key: key}}
}

func withUserData(in Input, data []byte, substitute bool) Input {
	in.Spec.Bootstrap = &v1.Bootstrap{UserData: &v1.UserDataBootstrap{SecretRef: v1.SecretRef{Name: "data"}, Substitute: substitute}}
	in.Secrets = Secrets{"data": {"value": data}}
	return in
}

type parsedConfig struct {
	Hostname string   `json:"hostname"`
	Keys     []string `json:"ssh_authorized_keys"`
	Files    []struct {
		Path, Permissions, Content, Encoding string
	} `json:"write_files"`
	RunCmd [][]string `json:"runcmd"`
}

func (c parsedConfig) file(path string) string {
	for _, file := range c.Files {
		if file.Path == path {
			return file.Content
		}
	}
	return "(no such file)"
}

func render(t *testing.T, in Input) ([]byte, parsedConfig) {
	t.Helper()
	data, err := Render(in)
	if err != nil {
		t.Fatal(err)
	}
	var config parsedConfig
	if err := yaml.UnmarshalStrict(data, &config); err != nil {
		t.Fatalf("%v in:\n%s", err, data)
	}
	for i, file := range config.Files {
		if file.Encoding == "gz+b64" {
			config.Files[i].Content = unpack(t, base64.NewDecoder(base64.StdEncoding, strings.NewReader(file.Content)))
		}
	}
	return data, config
}

func unpack(t *testing.T, packed io.Reader) string {
	t.Helper()
	reader, err := gzip.NewReader(packed)
	if err != nil {
		t.Fatal(err)
	}
	unpacked, err := io.ReadAll(reader)
	if err != nil {
		t.Fatal(err)
	}
	return string(unpacked)
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func oddInput() Input {
	var settings v1.KubeadmBootstrap
	for _, text := range oddTexts {
		settings.Files = append(settings.Files, v1.File{Path: "/odd/" + text + ".txt", Content: text})
	}
	settings.PreJoinCommands = oddTexts
	in := input(settings)
	in.Name, in.Spec.Instance.SSHAuthorizedKeys = "1e3", oddTexts
	return in
}

func wantOddTexts(t *testing.T, config parsedConfig) {
	t.Helper()
	var commands []string
	for _, file := range config.Files {
		if strings.HasPrefix(file.Path, "/etc/drover/pre-join/") {
			commands = append(commands, file.Content)
		}
	}
	if config.Hostname != "1e3" || !slices.Equal(config.Keys, oddTexts) || !slices.Equal(commands, oddTexts) || config.file("/etc/drover/join.sh") != joinScript {
		t.Errorf("the script changed, or one of the name %q, the keys %q and the commands %q", config.Hostname, config.Keys, commands)
	}
	for _, text := range oddTexts {
		if got := config.file("/odd/" + text + ".txt"); got != text {
			t.Errorf("got %q, want %q", got, text)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	data, config := render(t, oddInput())
	wantOddTexts(t, config)
	if bytes.ContainsFunc(data, func(r rune) bool { return r > '~' || (r < ' ' && r != '\n') }) {
		t.Error("the user data is not printable ASCII, so parsers can differ on it")
	}
}

// make e2e-node makes the same checks inside its guest.
func TestCloudInitAgrees(t *testing.T) {
	if _, err := exec.LookPath("cloud-init"); err != nil {
		t.Skip("cloud-init is not installed")
	}
	data, _ := render(t, oddInput())
	path := filepath.Join(t.TempDir(), "user-data")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	if output, err := exec.CommandContext(t.Context(), "cloud-init", "schema", "--config-file", path).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	output, err := exec.CommandContext(t.Context(), "/usr/bin/python3", "-c", "import json, sys, yaml; json.dump(yaml.safe_load(open(sys.argv[1])), sys.stdout)", path).Output()
	var config parsedConfig
	if err != nil || json.Unmarshal(output, &config) != nil {
		t.Fatalf("%v: %s", err, output)
	}
	wantOddTexts(t, config)
}

func TestTheJoinConfigurationSuitsTheVersion(t *testing.T) {
	const labels = "drover.dev/capacity-type=OnDemand,drover.dev/machine-id=id,tier=no,own=x"
	for version, parts := range map[string][]string{
		"v1.30.9":      {"kubeadm.k8s.io/v1beta3", `max-pods: "42"`, "cloud-provider: external", "node-labels: " + labels},
		"1.31.0":       {"kubeadm.k8s.io/v1beta4", "- name: max-pods\n    value: \"42\"", "value: external", "value: " + labels},
		"v1.31.0-rc.1": {"kubeadm.k8s.io/v1beta4"},
	} {
		in := input(v1.KubeadmBootstrap{KubeletExtraArgs: v1.Texts{"max-pods": "42", "node-labels": "own=x"}})
		in.Spec.Version, in.CloudProvider = version, v1.CloudProviderExternal
		in.Spec.NodeLabels = v1.Labels{"tier": "no", "node-role.kubernetes.io/worker": ""}
		in.Spec.Taints = []v1.Taint{{Key: "gpu", Value: "true", Effect: corev1.TaintEffectNoSchedule}}
		_, config := render(t, in)
		wantParts(t, config.file("/etc/drover/kubeadm.yaml"), append(parts, "apiServerEndpoint: api.invalid:443", "token: "+in.Token.Reveal(), "- sha256:", `value: "true"`)...)
	}
}

func TestArgumentsThatKubeadmWouldSplitGoThroughSystemd(t *testing.T) {
	_, config := render(t, input(v1.KubeadmBootstrap{KubeletExtraArgs: v1.Texts{"plain": "$(ü)<5%", "a": "x y", "b": "it's\n\"\\"}}))
	wantParts(t, config.file("/etc/drover/kubeadm.yaml"), "machine-id=id\n  - name: plain\n    value: $(ü)<5%\n  name: node")
	wantParts(t, config.file("/etc/drover/kubelet.env"), `KUBELET_EXTRA_ARGS="'--a=x y' '--b=it\\'s`+"\n"+`\"\\\\'"`)
	wantParts(t, config.file("/etc/systemd/system/kubelet.service.d/90-drover.conf"), "EnvironmentFile=/etc/drover/kubelet.env")
}

func TestMistakesNameTheirField(t *testing.T) {
	kubeadm := func(settings v1.KubeadmBootstrap) func(*Input) { return func(in *Input) { *in = input(settings) } }
	for words, spoil := range map[string]func(*Input){
		"version: ":         func(in *Input) { in.Spec.Version = "v1.23.17" },
		"is not known; set": func(in *Input) { in.Endpoint = "" },
		"has a path":        func(in *Input) { in.Endpoint = "https://gateway.invalid/clusters/a" },
		"CA is not known":   func(in *Input) { in.CA = nil },
		"leading dashes":    func(in *Input) { in.Spec.Bootstrap.Kubeadm.KubeletExtraArgs = v1.Texts{"--v": "2"} },
		"control character": func(in *Input) { in.Spec.Bootstrap.Kubeadm.KubeletExtraArgs = v1.Texts{"v": "\x00"} },
		"already written":   func(in *Input) { in.Spec.Bootstrap.Kubeadm.Files = []v1.File{{Path: "/etc//drover/join.sh"}} },
		"files[0].contentFrom: Secret gone does not exist": kubeadm(v1.KubeadmBootstrap{Files: []v1.File{fromSecret("/a", "gone", "k")}}),
		`Secret login has no key "k"`:                      kubeadm(v1.KubeadmBootstrap{Files: []v1.File{fromSecret("/a", "login", "k")}}),
		`"password" of Secret torn must be one line`:       kubeadm(v1.KubeadmBootstrap{RegistryMirrors: []v1.RegistryMirror{{Registry: "*", URL: "https://a.invalid", SecretRef: &v1.SecretRef{Name: "torn"}}}}),
		"registryMirrors[1]: it repeats":                   kubeadm(v1.KubeadmBootstrap{RegistryMirrors: []v1.RegistryMirror{{Registry: "*", URL: "https://a.invalid"}, {Registry: "*", URL: "https://a.invalid/"}}}),
		"password with a space":                            kubeadm(v1.KubeadmBootstrap{PackageMirror: v1.PackageMirror{Kubernetes: "https://a.invalid", SecretRef: &v1.SecretRef{Name: "spaced"}}}),
		"no mirror to log in to":                           kubeadm(v1.KubeadmBootstrap{PackageMirror: v1.PackageMirror{Kubernetes: v1.KubernetesPackages, SecretRef: &v1.SecretRef{Name: "login"}}}),
		`unknown field "maxpods"`:                          kubeadm(v1.KubeadmBootstrap{KubeletConfiguration: &runtime.RawExtension{Raw: []byte(`{"maxpods":1}`)}}),
		"maxPods of type int32":                            kubeadm(v1.KubeadmBootstrap{KubeletConfiguration: &runtime.RawExtension{Raw: []byte(`{"maxPods":"1"}`)}}),
		"leave apiVersion and kind out":                    kubeadm(v1.KubeadmBootstrap{KubeletConfiguration: &runtime.RawExtension{Raw: []byte(`{"kind":"Pod"}`)}}),
		`ports[1]: "80" is not a port`:                     kubeadm(v1.KubeadmBootstrap{HostFirewall: []v1.HostFirewallRule{{Ports: []string{"1-65535/udp", "80"}}}}),
		`ports[0]: "9-8/tcp" is not a port`:                kubeadm(v1.KubeadmBootstrap{HostFirewall: []v1.HostFirewallRule{{Ports: []string{"9-8/tcp"}}}}),
		"sets node-ip too":                                 kubeadm(v1.KubeadmBootstrap{NodeIP: v1.NodeIPPrivate, KubeletExtraArgs: v1.Texts{"node-ip": "::"}}),
		"containerdVersion: Flatcar":                       kubeadm(v1.KubeadmBootstrap{Format: v1.FormatIgnition, ContainerdVersion: "2.1"}),
		"like /bin":                                        kubeadm(v1.KubeadmBootstrap{Format: v1.FormatIgnition, Files: []v1.File{{Path: "/lib/systemd/system/a"}}}),
		"setuid":                                           kubeadm(v1.KubeadmBootstrap{Format: v1.FormatIgnition, Files: []v1.File{{Path: "/opt/a", Permissions: "4755"}}}),
		"cannot both be files":                             kubeadm(v1.KubeadmBootstrap{Files: []v1.File{{Path: "/etc/a"}, {Path: "/etc/a/b"}}}),
		"is a folder":                                      kubeadm(v1.KubeadmBootstrap{Files: []v1.File{{Path: "/etc/a/"}}}),
		"move it to nodeLabels":                            kubeadm(v1.KubeadmBootstrap{KubeletExtraArgs: v1.Texts{"node-labels": "a=b,node-role.kubernetes.io/worker="}}),
		"/usr is read-only":                                kubeadm(v1.KubeadmBootstrap{Format: v1.FormatIgnition, Files: []v1.File{{Path: "/usr/local/bin/a"}}}),
		"not UTF-8 text": func(in *Input) {
			*in = withUserData(*in, []byte("#!/bin/sh\n\xff"), false)
			in.Traits.TextUserData = true
		},
		"limit of 100": func(in *Input) { in.Traits = cloud.Traits{MaxUserData: 100, BinaryUserData: true} },
	} {
		in := input(v1.KubeadmBootstrap{})
		spoil(&in)
		if _, err := Render(in); err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), in.Token.secret) || strings.Contains(err.Error(), "hush") {
			t.Errorf("got %v, want an error with %q", err, words)
		}
	}
}

func TestLargeUserDataIsCompressedWhereAllowed(t *testing.T) {
	in := input(v1.KubeadmBootstrap{})
	plain, whole := render(t, in)
	in.Traits.MaxUserData = len(plain) - 1
	text, config := render(t, in)
	if len(text) >= len(plain) || !utf8.Valid(text) {
		t.Errorf("a cloud that takes %d bytes of text got %d bytes", in.Traits.MaxUserData, len(text))
	}
	for _, file := range whole.Files {
		if config.file(file.Path) != file.Content {
			t.Errorf("%s does not unpack to the same", file.Path)
		}
	}
	in.Traits.BinaryUserData = true
	packed, err := Render(in)
	if err != nil {
		t.Fatal(err)
	}
	if unpack(t, bytes.NewReader(packed)) != string(plain) {
		t.Error("it does not unpack to the same")
	}
	in = withUserData(in, plain, false)
	if _, err := Render(in); err == nil {
		t.Error("user data that is promised byte for byte was compressed")
	}
}

func TestTheExamplesGetEveryVariable(t *testing.T) {
	for _, name := range []string{"k3s", "talos"} {
		example, err := os.ReadFile("../../../examples/" + name + ".yaml")
		if err != nil {
			t.Fatal(err)
		}
		first, _, _ := bytes.Cut(example, []byte("\n---\n"))
		var secret corev1.Secret
		if err := yaml.UnmarshalStrict(first, &secret); err != nil {
			t.Fatal(err)
		}
		in := input(v1.KubeadmBootstrap{})
		in = withUserData(in, []byte(secret.StringData["value"]), true)
		data, err := Render(in)
		if _, invalid := yaml.YAMLToJSONStrict(data); err != nil || invalid != nil || bytes.Contains(data, []byte("DROVER_")) {
			t.Errorf("%s: %v, %v in:\n%s", name, err, invalid, data)
		}
		wantParts(t, string(data), in.Token.Reveal(), "https://api.invalid:443", `"node"`, base64.StdEncoding.EncodeToString(in.CA), v1.LabelMachineID+"=id")
	}
}
