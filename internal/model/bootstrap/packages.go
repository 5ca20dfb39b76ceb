package bootstrap

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	v1 "drover.dev/drover/api/v1"
)

// flatcarExtensions serves the kubelet and kubeadm as a system extension.
const flatcarExtensions v1.WebURL = "https://extensions.flatcar.org/extensions"

// packageSettings tells the script what to install, and from where.
func (j join) packageSettings() (string, error) {
	mirror := j.PackageMirror.Normalized()
	kubernetes := fmt.Sprintf("%s/core:/stable:/v%d.%d", cmp.Or(mirror.Kubernetes, v1.KubernetesPackages), j.kubelet.Major(), j.kubelet.Minor())
	if j.Format == v1.FormatIgnition {
		kubernetes = string(cmp.Or(mirror.Kubernetes, flatcarExtensions))
	}
	containerd := strings.TrimPrefix(j.ContainerdVersion, "v")
	settings := assignment("version", fmt.Sprintf("%d.%d.%d", j.kubelet.Major(), j.kubelet.Minor(), j.kubelet.Patch())) +
		assignment("kubernetes_packages", kubernetes) + assignment("kubernetes_key", string(mirror.KubernetesKey)) +
		assignment("containerd_packages", string(cmp.Or(mirror.Containerd, v1.ContainerdPackages))+"/linux") +
		assignment("containerd_version", containerd) + assignment("private_mirrors", strings.Join(j.privateMirrors(), " "))
	switch strings.Count(containerd, ".") {
	case 1:
		settings += assignment("containerd_pattern", containerd+".*")
	case 2:
		settings += assignment("containerd_pattern", containerd+"-*")
	}
	if mirror.SecretRef == nil {
		return settings, nil
	}
	login, err := j.packageLogin()
	return settings + assignment("mirror_username", login.username) + assignment("mirror_password", login.password), err
}

// privateMirrors are those that get the credentials. The public repositories never do.
func (j join) privateMirrors() (mirrors []string) {
	mirror := j.PackageMirror.Normalized()
	for _, url := range []v1.WebURL{mirror.Kubernetes, mirror.Containerd} {
		if url != "" && mirror.SecretRef != nil {
			mirrors = append(mirrors, string(url))
		}
	}
	return mirrors
}

func (j join) packageLogin() (login, error) {
	const field = "bootstrap.kubeadm.packageMirror.secretRef"
	if len(j.privateMirrors()) == 0 {
		return login{}, errors.New(field + ": there is no mirror to log in to; set kubernetes or containerd beside it, or remove it")
	}
	found, err := j.login(field, *j.PackageMirror.SecretRef)
	if strings.Contains(found.username+found.password, " ") {
		return login{}, errors.New(field + ": apt has no way to send a username or password with a space; use one without")
	}
	return found, err
}

// packageFiles returns the part of the script that installs, and apt's credentials.
func (j join) packageFiles() ([]file, error) {
	if j.Format == v1.FormatIgnition {
		return j.flatcarFiles()
	}
	if j.PackageMirror.SecretRef == nil {
		return []file{packagesPart}, nil
	}
	login, err := j.packageLogin()
	var entries strings.Builder
	for _, mirror := range j.privateMirrors() {
		fmt.Fprintf(&entries, "machine %s/ login %s password %s\n", mirror, login.username, login.password)
	}
	return []file{packagesPart, {"/etc/apt/auth.conf.d/drover.conf", "0600", entries.String()}}, err
}

func (j join) flatcarFiles() ([]file, error) {
	for _, setting := range [][2]string{
		{"containerdVersion", j.ContainerdVersion},
		{"packageMirror.containerd", string(j.PackageMirror.Normalized().Containerd)},
		{"packageMirror.kubernetesKey", string(j.PackageMirror.KubernetesKey)},
	} {
		if setting[1] != "" {
			return nil, fmt.Errorf("bootstrap.kubeadm.%s: Flatcar installs no packages, and brings its own containerd; remove it, or use format CloudInit", setting[0])
		}
	}
	return []file{
		flatcarPart,
		{"/etc/hostname", "0644", j.Name + "\n"},
		// Flatcar's containerd reads a configuration under /usr unless it is told otherwise.
		{"/etc/systemd/system/containerd.service.d/80-drover.conf", "0644", "[Service]\nEnvironment=CONTAINERD_CONFIG=/etc/containerd/config.toml\n"},
	}, nil
}
