package bootstrap

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"
	kubeletapis "k8s.io/kubelet/pkg/apis"
	"sigs.k8s.io/yaml"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/kube"
)

var flagName = regexp.MustCompile(`^[a-z0-9][-_a-z0-9]*$`)

// joinConfig is kubeadm's JoinConfiguration. Its versions differ only in how they spell arguments.
type joinConfig[Arguments []argument | map[string]string] struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Discovery  struct {
		BootstrapToken tokenDiscovery `json:"bootstrapToken"`
	} `json:"discovery"`
	NodeRegistration struct {
		Name             string         `json:"name"`
		Taints           []corev1.Taint `json:"taints"`
		KubeletExtraArgs Arguments      `json:"kubeletExtraArgs,omitempty"`
	} `json:"nodeRegistration"`
}

type tokenDiscovery struct {
	APIServerEndpoint string   `json:"apiServerEndpoint"`
	Token             string   `json:"token"`
	CACertHashes      []string `json:"caCertHashes"`
}

type argument struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// joinConfiguration writes the newest API that kubeadm of that version reads.
func joinConfiguration(in Input, kubeadm *version.Version, discovery tokenDiscovery, arguments []argument) ([]byte, error) {
	if kubeadm.AtLeast(version.MajorMinor(1, 31)) {
		return marshalJoin("v1beta4", in, discovery, arguments)
	}
	byName := map[string]string{}
	for _, argument := range arguments {
		byName[argument.Name] = argument.Value
	}
	return marshalJoin("v1beta3", in, discovery, byName)
}

func marshalJoin[Arguments []argument | map[string]string](api string, in Input, discovery tokenDiscovery, arguments Arguments) ([]byte, error) {
	config := joinConfig[Arguments]{APIVersion: "kubeadm.k8s.io/" + api, Kind: "JoinConfiguration"}
	config.Discovery.BootstrapToken = discovery
	node := &config.NodeRegistration
	node.Name, node.Taints, node.KubeletExtraArgs = in.Name, []corev1.Taint{}, arguments
	for _, taint := range in.Spec.Taints {
		node.Taints = append(node.Taints, corev1.Taint{Key: taint.Key, Value: taint.Value, Effect: taint.Effect})
	}
	return yaml.Marshal(config)
}

// kubeletArguments returns the kubelet's flags. kubeadm joins flags with spaces and quotes none of them,
// so it can pass on only the plain ones.
func kubeletArguments(in Input, extra v1.Texts) (plain, awkward []argument, err error) {
	all := map[string]string{}
	if in.CloudProvider == v1.CloudProviderExternal {
		all["cloud-provider"] = "external"
	}
	maps.Copy(all, extra)
	if labels := registrationLabels(in); labels != "" {
		all["node-labels"] = strings.TrimSuffix(labels+","+all["node-labels"], ",")
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		switch value := all[name]; {
		case !flagName.MatchString(name):
			return nil, nil, fmt.Errorf("bootstrap.kubeadm.kubeletExtraArgs: %q is not a flag's name; write it without the leading dashes, such as max-pods", kube.Shorten(name, 100))
		case strings.ContainsFunc(value, refusedBySystemd):
			return nil, nil, fmt.Errorf("bootstrap.kubeadm.kubeletExtraArgs: the value of %s has a control character that systemd cannot pass on; remove it", name)
		case strings.ContainsAny(value, " '") || strconv.Quote(value) != `"`+value+`"`:
			awkward = append(awkward, argument{Name: name, Value: value})
		default:
			plain = append(plain, argument{Name: name, Value: value})
		}
	}
	return plain, awkward, nil
}

func refusedBySystemd(r rune) bool {
	return (r < ' ' && r != '\n' && r != '\t') || r == 0x7f || unicode.Is(unicode.Noncharacter_Code_Point, r)
}

// kubeletEnvironment spells flags as a systemd environment file. systemd unquotes twice: when it reads the
// file, and when it splits the variable into words.
func kubeletEnvironment(arguments []argument) string {
	words := make([]string, len(arguments))
	for i, argument := range arguments {
		words[i] = "'--" + argument.Name + "=" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(argument.Value) + "'"
	}
	return `KUBELET_EXTRA_ARGS="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(strings.Join(words, " ")) + "\"\n"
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
