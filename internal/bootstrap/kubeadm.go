package bootstrap

import (
	"cmp"
	_ "embed"
	"fmt"
	"net"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	v1 "drover.dev/drover/api/v1"
)

const directory = "/etc/drover"

//go:embed join.sh
var joinScript string

// oldestKubelet is the first version in the Kubernetes project's package repositories.
var oldestKubelet = version.MajorMinor(1, 24)

func kubeadmCloudInit(in Input) ([]byte, error) {
	var settings v1.KubeadmBootstrap
	if in.Spec.Bootstrap != nil && in.Spec.Bootstrap.Kubeadm != nil {
		settings = *in.Spec.Bootstrap.Kubeadm
	}
	kubelet, err := version.ParseGeneric(in.Spec.Version)
	if err != nil || !kubelet.AtLeast(oldestKubelet) {
		return nil, fmt.Errorf("version: the kubeadm bootstrap needs a full version from v%s.0 on, not %q", oldestKubelet, in.Spec.Version)
	}
	endpoint, hashes, err := in.discovery()
	if err != nil {
		return nil, err
	}
	plain, awkward, err := kubeletArguments(in, settings.KubeletExtraArgs)
	if err != nil {
		return nil, err
	}
	join, err := joinConfiguration(in, kubelet, tokenDiscovery{APIServerEndpoint: endpoint, Token: in.Token.Reveal(), CACertHashes: hashes}, plain)
	if err != nil {
		return nil, fmt.Errorf("bootstrap: writing the JoinConfiguration: %w", err)
	}
	files := []cloudFile{
		{directory + "/kubeadm.yaml", "0600", string(join)},
		{directory + "/settings", "0600", scriptSettings(kubelet, settings.PackageMirror.Normalized())},
		{directory + "/join.sh", "0700", joinScript},
	}
	if len(awkward) > 0 {
		files = append(files, environmentFor("kubelet", "kubelet.env", kubeletEnvironment(awkward))...)
	}
	if settings.Proxy != nil {
		files = append(files, environmentFor("containerd", "proxy.env", proxyEnvironment(*settings.Proxy, endpoint))...)
	}
	// Each command is a file of its own, so nothing a user wrote is ever quoted into a script.
	for i, command := range settings.PreJoinCommands {
		files = append(files, cloudFile{fmt.Sprintf("%s/pre-join/%02d", directory, i), "0700", command})
	}
	for i, command := range settings.PostJoinCommands {
		files = append(files, cloudFile{fmt.Sprintf("%s/post-join/%02d", directory, i), "0700", command})
	}
	for _, file := range settings.Files {
		if slices.ContainsFunc(files, func(other cloudFile) bool { return path.Clean(other.path) == path.Clean(file.Path) }) {
			return nil, fmt.Errorf("bootstrap.kubeadm.files: %q is already written, by Drover or by another entry; choose another path", file.Path)
		}
		files = append(files, cloudFile{file.Path, cmp.Or(file.Permissions, "0644"), file.Content})
	}
	return cloudConfig{hostname: in.Name, sshAuthorizedKeys: in.Spec.Instance.SSHAuthorizedKeys, files: files, program: directory + "/join.sh"}.marshal(), nil
}

// environmentFor returns an environment file, and the drop-in that gives it to a service.
func environmentFor(service, name, content string) []cloudFile {
	file := directory + "/" + name
	return []cloudFile{
		{file, "0600", content},
		{"/etc/systemd/system/" + service + ".service.d/90-drover.conf", "0644", "[Service]\nEnvironmentFile=" + file + "\n"},
	}
}

func scriptSettings(kubelet *version.Version, mirror v1.PackageMirror) string {
	return assignment("version", fmt.Sprintf("%d.%d.%d", kubelet.Major(), kubelet.Minor(), kubelet.Patch())) +
		assignment("kubernetes_packages", fmt.Sprintf("%s/core:/stable:/v%d.%d", cmp.Or(mirror.Kubernetes, v1.KubernetesPackages), kubelet.Major(), kubelet.Minor())) +
		assignment("containerd_packages", string(cmp.Or(mirror.Containerd, v1.ContainerdPackages))+"/linux/centos")
}

// proxyEnvironment is read by both the shell and systemd. Programs differ in which case they look for.
func proxyEnvironment(proxy v1.Proxy, endpoint string) string {
	apiServer, _, _ := net.SplitHostPort(endpoint)
	direct := strings.Join(append([]string{"localhost", "127.0.0.1", "::1", "169.254.169.254", apiServer}, proxy.NoProxy...), ",")
	var out strings.Builder
	for _, variable := range [][2]string{{"http_proxy", string(proxy.URL)}, {"https_proxy", string(proxy.URL)}, {"no_proxy", direct}} {
		out.WriteString(assignment(variable[0], variable[1]) + assignment(strings.ToUpper(variable[0]), variable[1]))
	}
	return out.String()
}

func assignment(name, value string) string {
	return name + "='" + strings.ReplaceAll(value, "'", `'\''`) + "'\n"
}
