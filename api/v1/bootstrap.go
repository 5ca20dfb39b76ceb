package v1

import "slices"

// Bootstrap says how a server becomes a Node. At most one field is set; none means kubeadm.
//
// +kubebuilder:validation:XValidation:rule="[has(self.kubeadm), has(self.userData), has(self.none)].filter(set, set).size() <= 1",message="set at most one of kubeadm, userData and none"
type Bootstrap struct {
	// Kubeadm sends user data that installs containerd and the kubelet unless the image has them, then joins.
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

// KubeadmSettings returns the settings of the kubeadm bootstrap, which are zero if it has none.
func (b *Bootstrap) KubeadmSettings() KubeadmBootstrap {
	if b == nil || b.Kubeadm == nil {
		return KubeadmBootstrap{}
	}
	return *b.Kubeadm
}

// Secrets names every Secret that the user data is made from, each once.
func (b *Bootstrap) Secrets() []string {
	var names []string
	if name := b.UserDataSecret(); name != "" {
		names = append(names, name)
	}
	kubeadm := b.KubeadmSettings()
	for _, file := range kubeadm.Files {
		if file.ContentFrom != nil {
			names = append(names, file.ContentFrom.SecretRef.Name)
		}
	}
	for _, mirror := range kubeadm.RegistryMirrors {
		if mirror.SecretRef != nil {
			names = append(names, mirror.SecretRef.Name)
		}
	}
	if ref := kubeadm.PackageMirror.SecretRef; ref != nil {
		names = append(names, ref.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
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
