// Package bundle is a backup of Drover's own objects, and the rules by which one is put back.
package bundle

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/backup"
	"drover.dev/drover/internal/model/bootstrap"
	"drover.dev/drover/internal/model/pki"
)

// Bundle is the objects of one or more namespaces.
type Bundle struct {
	Format string      `json:"format"`
	Time   metav1.Time `json:"time"`

	Machines     []v1.Machine            `json:"machines"`
	Sets         []v1.MachineSet         `json:"machineSets"`
	Secrets      []corev1.Secret         `json:"secrets"`
	ConfigMaps   []corev1.ConfigMap      `json:"configMaps"`
	Accounts     []v1.CloudAccount       `json:"cloudAccounts"`
	Clusters     []v1.WorkloadCluster    `json:"workloadClusters"`
	HealthChecks []v1.MachineHealthCheck `json:"machineHealthChecks"`
	Deployments  []v1.MachineDeployment  `json:"machineDeployments"`
}

// Objects returns them in the order in which to make them. Machines come first, so that no pool finds itself short
// of them, and Secrets before the cluster that would otherwise make its own.
func (b *Bundle) Objects() []metav1.Object {
	return slices.Concat(pointers(b.Machines), pointers(b.Sets), pointers(b.Secrets), pointers(b.ConfigMaps),
		pointers(b.Accounts), pointers(b.Clusters), pointers(b.HealthChecks), pointers(b.Deployments))
}

// Add adds objects of Drover's own kinds.
func (b *Bundle) Add(objects ...metav1.Object) {
	for _, object := range objects {
		switch o := object.(type) {
		case *v1.Machine:
			b.Machines = append(b.Machines, *o)
		case *v1.MachineSet:
			b.Sets = append(b.Sets, *o)
		case *v1.MachineDeployment:
			b.Deployments = append(b.Deployments, *o)
		case *v1.WorkloadCluster:
			b.Clusters = append(b.Clusters, *o)
		case *v1.CloudAccount:
			b.Accounts = append(b.Accounts, *o)
		case *v1.MachineHealthCheck:
			b.HealthChecks = append(b.HealthChecks, *o)
		}
	}
}

type object[T any] interface {
	*T
	metav1.Object
}

func pointers[T any, P object[T]](items []T) []metav1.Object {
	return lists.Map(lists.Pointers(items), func(item *T) metav1.Object { return P(item) })
}

// Needs names the Secrets and ConfigMaps that the objects use, or that Drover keeps for them. Some may not exist.
func (b *Bundle) Needs() (secrets, configMaps sets.Set[model.Key]) {
	secrets, configMaps = sets.New[model.Key](), sets.New[model.Key]()
	for _, object := range b.Objects() {
		var names []string
		var refs []*v1.SecretRef
		switch o := object.(type) {
		case *v1.Machine:
			names = o.Spec.Bootstrap.Secrets()
		case v1.Pool:
			names = o.PoolSpec().Template.Spec.Bootstrap.Secrets()
		case *v1.CloudAccount:
			refs = append(refs, o.Spec.SecretRef)
		case *v1.WorkloadCluster:
			names, refs = append(pki.SecretNames(o), bootstrap.KeySecret(o).Name), append(refs, o.Spec.KubeconfigSecretRef)
			if settings := backup.SettingsOf(o); settings != nil {
				names = append(names, settings.S3.SecretRef.Name, backup.KeySecret(o).Name)
			}
			for _, addon := range o.Spec.Addons {
				if refs = append(refs, addon.SecretRef); addon.ConfigMapRef != nil {
					configMaps.Insert(model.Sibling(o, addon.ConfigMapRef.Name))
				}
			}
		}
		for _, ref := range refs {
			if ref != nil {
				names = append(names, ref.Name)
			}
		}
		for _, name := range names {
			secrets.Insert(model.Sibling(object, name))
		}
	}
	return secrets, configMaps
}

// Inputs is Needs without the Secrets that Drover makes by itself.
func (b *Bundle) Inputs() (secrets, configMaps sets.Set[model.Key]) {
	secrets, configMaps = b.Needs()
	for i := range b.Clusters {
		cluster := &b.Clusters[i]
		for _, name := range append(pki.SecretNames(cluster), bootstrap.KeySecret(cluster).Name) {
			secrets.Delete(model.Sibling(cluster, name))
		}
		if settings := backup.SettingsOf(cluster); settings != nil && settings.KeySecretRef == nil {
			secrets.Delete(backup.KeySecret(cluster))
		}
	}
	return secrets, configMaps
}

// In returns the part that is in one namespace.
func (b *Bundle) In(namespace string) *Bundle {
	return &Bundle{
		Machines: within(b.Machines, namespace), Sets: within(b.Sets, namespace), Secrets: within(b.Secrets, namespace), ConfigMaps: within(b.ConfigMaps, namespace),
		Accounts: within(b.Accounts, namespace), Clusters: within(b.Clusters, namespace),
		HealthChecks: within(b.HealthChecks, namespace), Deployments: within(b.Deployments, namespace),
	}
}

func within[T any, P object[T]](items []T, namespace string) []T {
	return lists.Filter(items, func(item T) bool { return P(&item).GetNamespace() == namespace })
}
