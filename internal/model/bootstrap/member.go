package bootstrap

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/yaml"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/model"
)

// oldestMember is the first version whose kubeadm adds a member as a learner, and reads v1beta4.
var oldestMember = version.MajorMinor(1, 31)

var controlPlaneTaint = corev1.Taint{Key: "node-role.kubernetes.io/control-plane", Effect: corev1.TaintEffectNoSchedule}

// Member is what the user data of a control plane's Machine needs besides.
type Member struct {
	Cluster    *v1.WorkloadCluster
	Components v1.Components
	// Init is true for the one Machine that runs kubeadm init.
	Init bool
	// Restore is set if that init brings the cluster back from a backup.
	Restore *Ticket
	Keys    MemberKeys
}

// MemberKeys are what one Machine and Drover pass the cluster's roots under. Each serves that Machine alone.
type MemberKeys struct {
	// Certificates seals the Secret kubeadm-certs.
	Certificates []byte
	// Init is the token through which Drover reads that Secret back from the first server.
	Init Token
}

// String keeps the keys out of logs.
func (MemberKeys) String() string { return "[redacted]" }

// DeriveMemberKeys returns a Machine's keys, as DeriveToken does its token.
func DeriveMemberKeys(clusterKey []byte, machineID string) MemberKeys {
	return MemberKeys{Certificates: derive(clusterKey, "certificate key/"+machineID), Init: DeriveToken(clusterKey, machineID+"/init")}
}

// apiEndpoint has a placeholder for its address, which kubeadm takes for the default route's unless the script replaces it.
type apiEndpoint struct {
	AdvertiseAddress string `json:"advertiseAddress"`
	BindPort         int32  `json:"bindPort"`
}

// memberConfig is what a member has in its InitConfiguration, or under controlPlane in its JoinConfiguration.
type memberConfig struct {
	LocalAPIEndpoint apiEndpoint `json:"localAPIEndpoint"`
	CertificateKey   string      `json:"certificateKey"`
}

func (j join) memberConfig() memberConfig {
	config := memberConfig{apiEndpoint{"0.0.0.0", model.APIPort(j.Member.Cluster)}, hex.EncodeToString(j.Member.Keys.Certificates)}
	if j.ipv6Endpoint() {
		config.LocalAPIEndpoint.AdvertiseAddress = "::"
	}
	return config
}

type initConfig struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	memberConfig
	BootstrapTokens  []initToken              `json:"bootstrapTokens"`
	NodeRegistration registration[[]argument] `json:"nodeRegistration"`
	Patches          *patches                 `json:"patches,omitempty"`
}

type initToken struct {
	Token string `json:"token"`
	TTL   string `json:"ttl"`
}

func (j join) marshalInit(arguments []argument) ([]byte, error) {
	first, err := yaml.Marshal(initConfig{
		APIVersion: "kubeadm.k8s.io/v1beta4", Kind: "InitConfiguration", memberConfig: j.memberConfig(), Patches: j.patches(),
		// kubeadm lets the sealed roots expire after as long.
		BootstrapTokens:  []initToken{{Token: j.Member.Keys.Init.Reveal(), TTL: "2h"}},
		NodeRegistration: registration[[]argument]{j.Name, j.registrationTaints(), arguments},
	})
	second, otherErr := ClusterConfiguration(j.Member.Cluster, j.Member.Components, j.Spec.Version)
	return slices.Concat(first, []byte("---\n"), second), errors.Join(err, otherErr)
}

type clusterConfig struct {
	APIVersion           string          `json:"apiVersion"`
	Kind                 string          `json:"kind"`
	ClusterName          string          `json:"clusterName"`
	KubernetesVersion    string          `json:"kubernetesVersion"`
	ControlPlaneEndpoint string          `json:"controlPlaneEndpoint"`
	ImageRepository      string          `json:"imageRepository,omitempty"`
	FeatureGates         map[string]bool `json:"featureGates,omitempty"`
	Networking           struct {
		PodSubnet     v1.CIDR `json:"podSubnet,omitempty"`
		ServiceSubnet v1.CIDR `json:"serviceSubnet,omitempty"`
	} `json:"networking"`
	APIServer         componentConfig `json:"apiServer"`
	ControllerManager componentConfig `json:"controllerManager"`
	Scheduler         componentConfig `json:"scheduler"`
	Etcd              struct {
		Local componentConfig `json:"local"`
	} `json:"etcd"`
	Proxy v1.KubeProxy `json:"proxy"`
	DNS   v1.CoreDNS   `json:"dns"`
}

type componentConfig struct {
	ImageTag     string         `json:"imageTag,omitempty"`
	CertSANs     []string       `json:"certSANs,omitempty"`
	ExtraArgs    []argument     `json:"extraArgs,omitempty"`
	ExtraVolumes []v1.HostMount `json:"extraVolumes,omitempty"`
}

// ownFlags are those that Drover's way of finding and removing members rests on.
var ownFlags = map[string][]string{
	"apiServer": {"etcd-servers", "secure-port", "enable-bootstrap-token-auth"},
	"etcd":      {"name", "data-dir", "initial-cluster", "initial-cluster-state", "initial-advertise-peer-urls", "force-new-cluster", "strict-reconfig-check"},
}

func configure(field string, component v1.Component) (config componentConfig, _ error) {
	for _, name := range slices.Sorted(maps.Keys(component.ExtraArgs)) {
		switch {
		case !flagName.MatchString(name):
			return config, fmt.Errorf("controlPlane.%s.extraArgs: %q is not a flag's name; write it without the leading dashes", field, sanitize.Shorten(name, 100))
		case slices.Contains(ownFlags[field], name):
			return config, fmt.Errorf("controlPlane.%s.extraArgs: Drover depends on kubeadm's own value for %s; remove it", field, name)
		}
		config.ExtraArgs = append(config.ExtraArgs, argument{Name: name, Value: component.ExtraArgs[name]})
	}
	config.ExtraVolumes = component.ExtraVolumes
	return config, nil
}

// ClusterConfiguration returns kubeadm's, as a member with those components and that version is to find it.
func ClusterConfiguration(cluster *v1.WorkloadCluster, components v1.Components, release string) ([]byte, error) {
	parsed, err := version.ParseGeneric(release)
	if err != nil || !parsed.AtLeast(oldestMember) {
		return nil, fmt.Errorf("version: a control plane needs a full version from v%s.0 on, not %q", oldestMember, release)
	}
	wanted := cluster.Spec.ControlPlane
	config := clusterConfig{
		APIVersion: "kubeadm.k8s.io/v1beta4", Kind: "ClusterConfiguration", ClusterName: cluster.Name, KubernetesVersion: "v" + strings.TrimPrefix(release, "v"),
		ControlPlaneEndpoint: model.Endpoint(cluster), ImageRepository: components.ImageRepository, Proxy: wanted.KubeProxy, DNS: wanted.CoreDNS,
	}
	config.Networking.PodSubnet, config.Networking.ServiceSubnet = wanted.PodCIDR, wanted.ServiceCIDR
	if parsed.LessThan(version.MajorMinor(1, 33)) {
		// Or else a new kubelet may talk to an older API server. It is the default from 1.33 on.
		config.FeatureGates = map[string]bool{"ControlPlaneKubeletLocalMode": true}
	}
	var errs [4]error
	config.APIServer, errs[0] = configure("apiServer", components.APIServer)
	config.ControllerManager, errs[1] = configure("controllerManager", components.ControllerManager)
	config.Scheduler, errs[2] = configure("scheduler", components.Scheduler)
	config.Etcd.Local, errs[3] = configure("etcd", v1.Component{ExtraArgs: components.Etcd.ExtraArgs})
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, err
	}
	config.Etcd.Local.ImageTag, config.APIServer.CertSANs = components.Etcd.ImageTag, components.CertSANs
	if wanted.VirtualIP != "" {
		config.APIServer.CertSANs = append(slices.Clone(components.CertSANs), wanted.VirtualIP)
	}
	return yaml.Marshal(config)
}

// CheckComponents returns the error that a made cluster's settings would give at any version.
func CheckComponents(cluster *v1.WorkloadCluster) error {
	_, err := ClusterConfiguration(cluster, cluster.Spec.ControlPlane.Components, oldestMember.String())
	return err
}

// memberFiles returns the part of the script that only members need.
func (j join) memberFiles() ([]file, error) {
	if j.Member == nil {
		return nil, nil
	}
	// A joining member reads this from the cluster, and would fail only there.
	if _, err := ClusterConfiguration(j.Member.Cluster, j.Member.Components, j.Spec.Version); err != nil {
		return nil, err
	}
	address := j.Member.Cluster.Spec.ControlPlane.VirtualIP
	files := []file{memberPart, {directory + "/parts/member-settings", "0600", assignment("init", flag(j.Member.Init)) + assignment("virtual_ip", address)}}
	files = append(files, j.restoreFiles()...)
	if address == "" {
		return files, nil
	}
	pod, err := yaml.Marshal(j.kubeVIP(address))
	return append(files, file{directory + "/kube-vip.yaml", "0600", string(pod)}), err
}

// addedBindings are those that a minor version's kubeadm makes at init, and that its members cannot work without.
// Each new minor version must be checked for more.
var addedBindings = []struct {
	since            *version.Version
	name, role, user string
}{
	{version.MajorMinor(1, 37), "kubeadm:apiserver-kubelet-client", "system:kubelet-api-admin", "kube-apiserver-kubelet-client"},
}

// Bindings returns those that a cluster which was made at an older version needs for a member of this one.
func Bindings(release string) (bindings []rbacv1.ClusterRoleBinding) {
	for _, added := range addedBindings {
		if parsed, err := version.ParseGeneric(release); err == nil && parsed.AtLeast(added.since) {
			bindings = append(bindings, rbacv1.ClusterRoleBinding{
				ObjectMeta: metav1.ObjectMeta{Name: added.name},
				RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: added.role},
				Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: added.user}},
			})
		}
	}
	return bindings
}
