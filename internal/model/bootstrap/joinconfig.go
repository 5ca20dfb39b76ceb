package bootstrap

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"
	kubeletconfig "k8s.io/kubelet/config/v1beta1"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/sanitize"
)

var flagName = regexp.MustCompile(`^[a-z0-9][-_a-z0-9]*$`)

// joinConfig is kubeadm's JoinConfiguration. Its versions differ only in how they spell arguments.
type joinConfig[Arguments []argument | map[string]string] struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Discovery  struct {
		BootstrapToken tokenDiscovery `json:"bootstrapToken"`
	} `json:"discovery"`
	ControlPlane     *memberConfig           `json:"controlPlane,omitempty"`
	NodeRegistration registration[Arguments] `json:"nodeRegistration"`
	Patches          *patches                `json:"patches,omitempty"`
}

type registration[Arguments []argument | map[string]string] struct {
	Name             string         `json:"name"`
	Taints           []corev1.Taint `json:"taints"`
	KubeletExtraArgs Arguments      `json:"kubeletExtraArgs,omitempty"`
}

type tokenDiscovery struct {
	APIServerEndpoint string   `json:"apiServerEndpoint"`
	Token             string   `json:"token"`
	CACertHashes      []string `json:"caCertHashes,omitempty"`
	// Unpinned leaves it to the token, which no other server has, to vouch for the CA.
	Unpinned bool `json:"unsafeSkipCAVerification,omitempty"`
}

type argument struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type patches struct {
	Directory string `json:"directory"`
}

// configurationFiles returns kubeadm's configuration, and what the kubelet gets besides.
func (j join) configurationFiles() ([]file, error) {
	plain, awkward, err := j.kubeletArguments()
	if err != nil {
		return nil, err
	}
	files, err := j.kubeletPatch()
	if err != nil {
		return nil, err
	}
	var config []byte
	switch {
	case j.Member != nil && j.Member.Init:
		if config, err = j.marshalInit(plain); err != nil {
			return nil, err
		}
	case j.listsArguments():
		config, err = marshalJoin("v1beta4", j, plain)
	default:
		byName := map[string]string{}
		for _, argument := range plain {
			byName[argument.Name] = argument.Value
		}
		config, err = marshalJoin("v1beta3", j, byName)
	}
	if err != nil {
		return nil, fmt.Errorf("bootstrap: writing the JoinConfiguration: %w", err)
	}
	if len(awkward) > 0 {
		files = append(files, environmentFor("kubelet", "kubelet.env", kubeletEnvironment(awkward))...)
	}
	return append(files, file{joinFile, "0600", string(config)}), nil
}

// listsArguments reports whether this kubeadm reads v1beta4.
func (j join) listsArguments() bool { return j.kubelet.AtLeast(version.MajorMinor(1, 31)) }

// flagFormat is how the script adds a name and a value to kubeletExtraArgs.
func (j join) flagFormat() string {
	if j.listsArguments() {
		return `  - {name: %s, value: "%s"}`
	}
	return `    %s: "%s"`
}

func marshalJoin[Arguments []argument | map[string]string](api string, j join, arguments Arguments) ([]byte, error) {
	config := joinConfig[Arguments]{APIVersion: "kubeadm.k8s.io/" + api, Kind: "JoinConfiguration"}
	config.Discovery.BootstrapToken = j.discovery
	config.NodeRegistration, config.Patches = registration[Arguments]{j.Name, j.registrationTaints(), arguments}, j.patches()
	if j.Member != nil {
		config.ControlPlane = new(j.memberConfig())
	}
	return yaml.Marshal(config)
}

func (j join) patches() *patches {
	if j.KubeletConfiguration == nil {
		return nil
	}
	return &patches{Directory: patchDirectory}
}

// kubeletArguments returns the kubelet's flags. kubeadm joins flags with spaces and quotes none of them,
// so it can pass on only the plain ones.
func (j join) kubeletArguments() (plain, awkward []argument, err error) {
	all := map[string]string{}
	if j.CloudProvider == v1.CloudProviderExternal {
		all["cloud-provider"] = "external"
		// Without it the Node has no address until a cloud controller gives it one. This one means "the default route's".
		if all["node-ip"] = "0.0.0.0"; j.ipv6Endpoint() {
			all["node-ip"] = "::"
		}
	}
	if j.NodeIP != "" {
		if _, given := j.KubeletExtraArgs["node-ip"]; given {
			return nil, nil, errors.New("bootstrap.kubeadm.nodeIP: kubeletExtraArgs sets node-ip too; remove one of them")
		}
		delete(all, "node-ip")
	}
	for label := range strings.SplitSeq(j.KubeletExtraArgs["node-labels"], ",") {
		if key, _, _ := strings.Cut(strings.TrimSpace(label), "="); !kubeletMaySet(key) {
			return nil, nil, fmt.Errorf("bootstrap.kubeadm.kubeletExtraArgs: a kubelet does not start with %q in node-labels; move it to nodeLabels", sanitize.Shorten(key, 100))
		}
	}
	maps.Copy(all, j.KubeletExtraArgs)
	all["node-labels"] = strings.TrimSuffix(j.registrationLabels()+","+all["node-labels"], ",")
	for _, name := range slices.Sorted(maps.Keys(all)) {
		switch value := all[name]; {
		case !flagName.MatchString(name):
			return nil, nil, fmt.Errorf("bootstrap.kubeadm.kubeletExtraArgs: %q is not a flag's name; write it without the leading dashes, such as max-pods", sanitize.Shorten(name, 100))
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

const patchDirectory = directory + "/patches"

// kubeletPatch returns the kubelet's configuration as a patch, which kubeadm applies to the cluster's.
func (j join) kubeletPatch() ([]file, error) {
	const field = "bootstrap.kubeadm.kubeletConfiguration"
	if j.KubeletConfiguration == nil {
		return nil, nil
	}
	if !j.kubelet.AtLeast(version.MajorMinor(1, 25)) {
		return nil, errors.New(field + ": kubeadm takes it from v1.25 on; use kubeletExtraArgs")
	}
	// kubeadm would drop a misspelt field with no more than a warning on the server's console.
	var config kubeletconfig.KubeletConfiguration
	unknown, err := kjson.UnmarshalStrict(j.KubeletConfiguration.Raw, &config)
	if err = errors.Join(append(unknown, err)...); err != nil {
		return nil, fmt.Errorf("%s: %s; write the fields as in the kubelet's own configuration file", field, sanitize.Shorten(strings.ReplaceAll(err.Error(), "\n", ", "), 300))
	}
	if own := kubeletconfig.SchemeGroupVersion.String(); (config.APIVersion != "" && config.APIVersion != own) || (config.Kind != "" && config.Kind != "KubeletConfiguration") {
		return nil, fmt.Errorf("%s: it must be a KubeletConfiguration of %s; leave apiVersion and kind out", field, own)
	}
	return []file{{patchDirectory + "/kubeletconfiguration+merge.json", "0600", string(j.KubeletConfiguration.Raw)}}, nil
}
