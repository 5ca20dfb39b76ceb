package bootstrap

import (
	"cmp"
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"
	kubeletapis "k8s.io/kubelet/pkg/apis"
	"sigs.k8s.io/yaml"

	v1 "drover.dev/drover/api/v1"
)

const directory = "/etc/drover"

//go:embed join.sh
var joinScript string

type cloudConfig struct {
	Hostname          string      `json:"hostname,omitempty"`
	SSHAuthorizedKeys []string    `json:"ssh_authorized_keys,omitempty"`
	WriteFiles        []cloudFile `json:"write_files,omitempty"`
	RunCmd            [][]string  `json:"runcmd,omitempty"`
}

type cloudFile struct {
	Path        string `json:"path"`
	Permissions string `json:"permissions"`
	Content     string `json:"content"`
}

func (c cloudConfig) marshal() ([]byte, error) {
	body, err := yaml.Marshal(c)
	if err != nil {
		return nil, fmt.Errorf("bootstrap: writing cloud-init: %w", err)
	}
	return append([]byte("#cloud-config\n"), body...), nil
}

func kubeadmCloudInit(in Input) ([]byte, error) {
	var settings v1.KubeadmBootstrap
	if in.Spec.Bootstrap != nil && in.Spec.Bootstrap.Kubeadm != nil {
		settings = *in.Spec.Bootstrap.Kubeadm
	}
	kubelet, err := version.ParseSemantic(in.Spec.Version)
	if err != nil {
		return nil, fmt.Errorf("version: %q is not a full version such as v1.34.3", in.Spec.Version)
	}
	join, err := joinConfiguration(in, settings)
	if err != nil {
		return nil, err
	}
	files := []cloudFile{
		{Path: directory + "/kubeadm.yaml", Permissions: "0600", Content: string(join)},
		{Path: directory + "/join.sh", Permissions: "0700", Content: joinScript},
	}
	// Each command is a file of its own, so nothing a user wrote is ever quoted into a script.
	for i, command := range settings.PreJoinCommands {
		files = append(files, cloudFile{Path: fmt.Sprintf("%s/pre-join/%02d", directory, i), Permissions: "0700", Content: command})
	}
	for i, command := range settings.PostJoinCommands {
		files = append(files, cloudFile{Path: fmt.Sprintf("%s/post-join/%02d", directory, i), Permissions: "0700", Content: command})
	}
	for _, file := range settings.Files {
		files = append(files, cloudFile{Path: file.Path, Permissions: cmp.Or(file.Permissions, "0644"), Content: file.Content})
	}
	return cloudConfig{
		Hostname: in.Name, SSHAuthorizedKeys: in.Spec.Instance.SSHAuthorizedKeys, WriteFiles: files,
		RunCmd: [][]string{{directory + "/join.sh", fmt.Sprintf("%d.%d.%d", kubelet.Major(), kubelet.Minor(), kubelet.Patch())}},
	}.marshal()
}

type joinConfig struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Discovery  struct {
		BootstrapToken tokenDiscovery `json:"bootstrapToken"`
	} `json:"discovery"`
	NodeRegistration nodeRegistration `json:"nodeRegistration"`
}

type tokenDiscovery struct {
	APIServerEndpoint string   `json:"apiServerEndpoint"`
	Token             string   `json:"token"`
	CACertHashes      []string `json:"caCertHashes"`
}

type nodeRegistration struct {
	Name             string         `json:"name"`
	Taints           []corev1.Taint `json:"taints"`
	KubeletExtraArgs []argument     `json:"kubeletExtraArgs,omitempty"`
}

type argument struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func joinConfiguration(in Input, settings v1.KubeadmBootstrap) ([]byte, error) {
	endpoint, hashes, err := in.discovery()
	if err != nil {
		return nil, err
	}
	config := joinConfig{APIVersion: "kubeadm.k8s.io/v1beta4", Kind: "JoinConfiguration"}
	config.Discovery.BootstrapToken = tokenDiscovery{APIServerEndpoint: endpoint, Token: in.Token.Reveal(), CACertHashes: hashes}
	config.NodeRegistration = nodeRegistration{Name: in.Name, Taints: []corev1.Taint{}}
	for _, taint := range in.Spec.Taints {
		config.NodeRegistration.Taints = append(config.NodeRegistration.Taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect})
	}
	arguments := map[string]string{}
	if in.CloudProvider == v1.CloudProviderExternal {
		arguments["cloud-provider"] = "external"
	}
	maps.Copy(arguments, settings.KubeletExtraArgs)
	if labels := registrationLabels(in); labels != "" {
		arguments["node-labels"] = strings.TrimSuffix(labels+","+arguments["node-labels"], ",")
	}
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		config.NodeRegistration.KubeletExtraArgs = append(config.NodeRegistration.KubeletExtraArgs, argument{Name: name, Value: arguments[name]})
	}
	return yaml.Marshal(config)
}

// registrationLabels returns the labels that a kubelet may give itself. It refuses to start with the
// others, which reach the Node from Drover once it has joined.
func registrationLabels(in Input) string {
	labels := map[string]string{}
	if in.Traits.NodeLabels != nil {
		maps.Copy(labels, in.Traits.NodeLabels(in.Spec.Instance))
	}
	maps.Copy(labels, in.Spec.NodeLabels)
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		domain, _, prefixed := strings.Cut("."+key, "/")
		reserved := prefixed && (strings.HasSuffix(domain, ".kubernetes.io") || strings.HasSuffix(domain, ".k8s.io"))
		if !reserved || kubeletapis.IsKubeletLabel(key) {
			pairs = append(pairs, key+"="+labels[key])
		}
	}
	return strings.Join(pairs, ",")
}
