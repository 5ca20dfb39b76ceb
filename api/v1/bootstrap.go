package v1

import "strings"

// Bootstrap says how a server becomes a Node. At most one field is set; none means kubeadm.
//
// +kubebuilder:validation:XValidation:rule="[has(self.kubeadm), has(self.userData), has(self.none)].filter(set, set).size() <= 1",message="set at most one of kubeadm, userData and none"
type Bootstrap struct {
	// Kubeadm sends cloud-init that installs containerd and the kubelet unless the image has them, then joins.
	// +optional
	Kubeadm *KubeadmBootstrap `json:"kubeadm,omitempty"`
	// UserData sends the content of a Secret.
	// +optional
	UserData *UserDataBootstrap `json:"userData,omitempty"`
	// None means that no Node is expected, as for a bastion. Write it as none: {}.
	// +optional
	None *NoBootstrap `json:"none,omitempty"`
}

// ExpectsNode reports whether the server is meant to join a cluster.
func (b *Bootstrap) ExpectsNode() bool { return b == nil || b.None == nil }

// UsesKubeadm reports whether Drover writes the user data and kubeadm joins.
func (b *Bootstrap) UsesKubeadm() bool { return b == nil || (b.None == nil && b.UserData == nil) }

// UsesToken reports whether the user data carries a join token of Drover's.
func (b *Bootstrap) UsesToken() bool {
	return b.UsesKubeadm() || (b.UserData != nil && b.UserData.Substitute)
}

// UserDataSecret names the Secret that holds the user data, or returns "".
func (b *Bootstrap) UserDataSecret() string {
	if b == nil || b.UserData == nil {
		return ""
	}
	return b.UserData.SecretRef.Name
}

// NoBootstrap has no settings.
type NoBootstrap struct{}

// UserDataBootstrap sends the content of a Secret as user data.
type UserDataBootstrap struct {
	// SecretRef names the Secret, whose key "value" holds the user data. Editing it replaces no Machine.
	SecretRef SecretRef `json:"secretRef"`
	// Substitute fills in variables such as ${DROVER_TOKEN}. Without it the data is sent byte for byte.
	// +optional
	Substitute bool `json:"substitute,omitempty"`
}

// KubeadmBootstrap tunes the cloud-init that Drover writes.
type KubeadmBootstrap struct {
	// KubeletExtraArgs are flags for the kubelet, by name without the leading dashes.
	// +kubebuilder:validation:MaxProperties=64
	// +optional
	KubeletExtraArgs Texts `json:"kubeletExtraArgs,omitempty"`

	// Files are written before any command runs.
	// +kubebuilder:validation:MaxItems=32
	// +listType=map
	// +listMapKey=path
	// +optional
	Files []File `json:"files,omitempty"`

	// PreJoinCommands are shell commands to run before anything is installed. One that fails stops the join.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	PreJoinCommands []Text `json:"preJoinCommands,omitempty"`

	// PostJoinCommands are shell commands to run after the join.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	PostJoinCommands []Text `json:"postJoinCommands,omitempty"`

	// PackageMirror replaces the public repositories that packages are installed from.
	// +optional
	PackageMirror PackageMirror `json:"packageMirror,omitzero"`

	// Proxy carries package installs, image pulls and the commands' requests. The kubelet does not use it.
	// +optional
	Proxy *Proxy `json:"proxy,omitempty"`
}

// WebURL is an http or https URL. It is part of the Machine's spec, so it cannot hold credentials.
//
// +kubebuilder:validation:MaxLength=512
// +kubebuilder:validation:XValidation:rule="self.matches(r'^https?://([-.A-Za-z0-9]+|\\[[0-9A-Fa-f:.]+\\])(:[0-9]{1,5})?(/[-._~:%+/A-Za-z0-9]*)?$')",message="must be an http or https URL without credentials or a query"
type WebURL string

// PackageMirror names mirrors of package repositories. The distribution's own are set in the image.
type PackageMirror struct {
	// Kubernetes stands for https://pkgs.k8s.io, and has the same folders below it.
	// +optional
	Kubernetes WebURL `json:"kubernetes,omitempty"`
	// Containerd stands for https://download.docker.com, where the RHEL family gets containerd.
	// +optional
	Containerd WebURL `json:"containerd,omitempty"`
}

// The repositories that a PackageMirror stands for.
const (
	KubernetesPackages WebURL = "https://pkgs.k8s.io"
	ContainerdPackages WebURL = "https://download.docker.com"
)

// Normalized returns the mirror without trailing slashes, and without the defaults spelled out.
func (m PackageMirror) Normalized() PackageMirror {
	normal := func(url, unset WebURL) WebURL {
		if url = WebURL(strings.TrimRight(string(url), "/")); url != unset {
			return url
		}
		return ""
	}
	return PackageMirror{Kubernetes: normal(m.Kubernetes, KubernetesPackages), Containerd: normal(m.Containerd, ContainerdPackages)}
}

// Proxy is an HTTP proxy.
type Proxy struct {
	// URL of the proxy, for both http and https requests.
	URL WebURL `json:"url"`
	// NoProxy are hosts, domains and address ranges to reach directly, besides the API server and the host itself.
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:Pattern=`^[-.*:/_A-Za-z0-9]+$`
	// +listType=atomic
	// +optional
	NoProxy []string `json:"noProxy,omitempty"`
}

// File is a file to write on the server.
type File struct {
	// Path is the file's absolute path.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^/`
	Path string `json:"path"`
	// Content is the file's text. It is part of the Machine's spec, so it is no place for secrets.
	// +kubebuilder:validation:MaxLength=65536
	Content string `json:"content"`
	// Permissions is the file's mode in octal, quoted. Unset, it is "0644".
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:Pattern=`^[0-7]{3,4}$`
	// +optional
	Permissions string `json:"permissions,omitempty"`
}
