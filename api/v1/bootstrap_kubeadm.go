package v1

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
)

// UserDataFormat is the language of the user data that Drover writes.
//
// +kubebuilder:validation:Enum=CloudInit;Ignition
type UserDataFormat string

// The formats.
const (
	FormatCloudInit UserDataFormat = "CloudInit"
	FormatIgnition  UserDataFormat = "Ignition"
)

// NodeIPPrivate as a nodeIP chooses the server's private address.
const NodeIPPrivate = "Private"

// KubeadmBootstrap tunes the user data that Drover writes.
type KubeadmBootstrap struct {
	// Format is CloudInit, the default, or Ignition, for Flatcar.
	// +optional
	Format UserDataFormat `json:"format,omitempty"`

	// KubeletConfiguration holds fields of the kubelet's configuration file, which are merged over the
	// cluster's. It needs version v1.25 or later.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	KubeletConfiguration *runtime.RawExtension `json:"kubeletConfiguration,omitempty"`

	// NodeIP chooses the address that the kubelet advertises: Private, or a range such as 10.6.0.0/24.
	// Unset, it is the address of the default route.
	// +kubebuilder:validation:MaxLength=43
	// +kubebuilder:validation:XValidation:rule="self == 'Private' || isCIDR(self)",message="must be Private, or an address range such as 10.6.0.0/24"
	// +optional
	NodeIP string `json:"nodeIP,omitempty"`

	// ContainerdVersion is the containerd to run, such as "2.1" or "2.1.5". Unless the image has it, it is
	// installed from Docker's repository. Unset, it is the image's or the distribution's.
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:XValidation:rule="self.matches('^v?[0-9]+[.][0-9]+([.][0-9]+)?$')",message="must be a version such as 2.1.5"
	// +optional
	ContainerdVersion string `json:"containerdVersion,omitempty"`

	// RegistryMirrors are tried before the registries that they stand for.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	RegistryMirrors []RegistryMirror `json:"registryMirrors,omitempty"`

	// HostFirewall is what to admit through the image's own firewall, if ufw or firewalld is on. With any
	// rule, the server also forwards traffic, as pods need.
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	// +optional
	HostFirewall []HostFirewallRule `json:"hostFirewall,omitempty"`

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
	// KubernetesKey is the URL of the key that signs those packages. Unset, it is the one beside them.
	// +optional
	KubernetesKey WebURL `json:"kubernetesKey,omitempty"`
	// Containerd stands for https://download.docker.com, which serves containerdVersion and the RHEL family.
	// +optional
	Containerd WebURL `json:"containerd,omitempty"`
	// SecretRef names a Secret with the keys "username" and "password" for the mirrors named here.
	// +optional
	SecretRef *SecretRef `json:"secretRef,omitempty"`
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
	m.Kubernetes, m.Containerd = normal(m.Kubernetes, KubernetesPackages), normal(m.Containerd, ContainerdPackages)
	return m
}

// RegistryMirror is a mirror of an image registry. Several for one registry are tried in order.
type RegistryMirror struct {
	// Registry is the host that images name, such as docker.io, or "*" for every registry without a mirror of its own.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self.matches('^([*]|[a-z0-9]([-.a-z0-9]*[a-z0-9])?(:[0-9]{1,5})?)$')",message="must be a registry's host, such as docker.io, or *"
	Registry string `json:"registry"`
	// URL of the mirror. A path that starts with /v2 is used as it is; to any other, /v2 is added.
	URL WebURL `json:"url"`
	// SecretRef names a Secret with the keys "username" and "password" for the mirror.
	// +optional
	SecretRef *SecretRef `json:"secretRef,omitempty"`
}

// HostFirewallRule admits traffic to the server.
type HostFirewallRule struct {
	// From are the ranges that the traffic comes from.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +listType=atomic
	From []CIDR `json:"from"`
	// Ports are what it may reach, such as 10250/tcp or 30000-32767/udp. Unset, it may reach everything.
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=15
	// +listType=atomic
	// +optional
	Ports []string `json:"ports,omitempty"`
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
//
// +kubebuilder:validation:XValidation:rule="has(self.contentFrom) ? !has(self.content) || size(self.content) == 0 : has(self.content)",message="set exactly one of content and contentFrom"
type File struct {
	// Path is the file's absolute path.
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:Pattern=`^/`
	Path string `json:"path"`
	// Content is the file's text. It is part of the Machine's spec, so it is no place for secrets.
	// +kubebuilder:validation:MaxLength=65536
	// +optional
	Content string `json:"content"`
	// ContentFrom takes the content from a Secret. Editing the Secret replaces no Machine.
	// +optional
	ContentFrom *SecretKeyRef `json:"contentFrom,omitempty"`
	// Permissions is the file's mode in octal, quoted. Unset, it is "0644", or "0600" with contentFrom.
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:Pattern=`^[0-7]{3,4}$`
	// +optional
	Permissions string `json:"permissions,omitempty"`
}

// DefaultPermissions is the file's mode when Permissions is unset.
func (f File) DefaultPermissions() string {
	if f.ContentFrom != nil {
		return "0600"
	}
	return "0644"
}

// SecretKeyRef names one value of a Secret in the same namespace.
type SecretKeyRef struct {
	// SecretRef names the Secret.
	SecretRef SecretRef `json:"secretRef"`
	// Key is the value's key in it.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-._A-Za-z0-9]+$`
	Key string `json:"key"`
}
