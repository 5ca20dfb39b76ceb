package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/deploy"
	"drover.dev/drover/internal/cli/check"
	"drover.dev/drover/internal/cli/manifest"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/addons"
	"drover.dev/drover/internal/model/bundle"
	"drover.dev/drover/internal/runtime/kube"
)

// variable is one of the environment's that fills a key of an account's Secret.
type variable struct{ name, key string }

// credentialVariables are those that each cloud's own tools read. Unless the first is set, none counts.
var credentialVariables = map[v1.Provider][]variable{
	v1.ProviderHetzner:      {{"HCLOUD_TOKEN", "token"}},
	v1.ProviderDigitalOcean: {{"DIGITALOCEAN_TOKEN", "token"}},
	v1.ProviderVultr:        {{"VULTR_API_KEY", "token"}},
	v1.ProviderAWS:          {{"AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY_ID"}, {"AWS_SECRET_ACCESS_KEY", "AWS_SECRET_ACCESS_KEY"}, {"AWS_SESSION_TOKEN", "AWS_SESSION_TOKEN"}},
}

// clusterFile is what up and down are given: one cluster, and all that belongs to it.
type clusterFile struct {
	check.Files
	cluster  *v1.WorkloadCluster
	wanted   *bundle.Bundle
	contents []content
	warnings manifest.Problems
}

// content is a Secret or a ConfigMap, and where it is from.
type content struct {
	client.Object
	origin string
}

func (c content) String() string { return bundle.KindOf(c.Object) + " " + c.GetName() }

// readClusterFile checks all that can be checked without a cloud.
func readClusterFile(command *cobra.Command, source manifest.Source, fromFiles []string) (*clusterFile, error) {
	source.Stdin = command.InOrStdin()
	documents, unread, err := source.Documents()
	if err != nil {
		return nil, err
	}
	f := &clusterFile{Files: check.Files{Documents: documents}, wanted: &bundle.Bundle{}}
	first := lists.First(documents, func(d manifest.Document) bool { return d.Kind == v1.KindWorkloadCluster })
	f.Namespace = cmp.Or(first.Namespace, deploy.DefaultNamespace)
	result, err := checkOffline(command, &f.Files, unread)
	if err != nil || len(result.Problems) > 0 {
		return nil, cmp.Or(err, result.Problems.OrNil())
	}
	f.warnings = result.Warnings
	if problems := slices.Concat(f.readObjects(), f.readContents()); len(problems) > 0 {
		return nil, problems.Sorted()
	} else if f.cluster == nil {
		return nil, errors.New("the input has no WorkloadCluster; drover init --cluster prints a file to start from")
	}
	for _, flag := range fromFiles {
		if err := f.readFromFile(flag); err != nil {
			return nil, usageErrorf("--from-file %s: %v", flag, err)
		}
	}
	f.readEnvironment()
	return f, nil
}

func (f *clusterFile) readObjects() (problems manifest.Problems) {
	for _, object := range f.Objects {
		object.Typed.SetNamespace(f.Namespace)
		f.wanted.Add(object.Typed)
		switch typed := object.Typed.(type) {
		case *v1.WorkloadCluster:
			if f.cluster != nil {
				problems = append(problems, object.Problem("kind", "this is a second cluster; give each a file of its own"))
			} else if f.cluster = typed; typed.Spec.Local {
				problems = append(problems, object.Problem("spec.local", "needs a Drover that runs in the cluster; set controlPlane, as drover init --cluster does, or kubeconfigSecretRef"))
			}
		case *v1.CloudAccount:
			if typed.Spec.Provider == v1.ProviderMetal3 && typed.Spec.SecretRef == nil {
				problems = append(problems, object.Problem("spec", "needs an endpoint and a secretRef, for the cluster that has the BareMetalHosts"))
			}
		}
	}
	for _, object := range f.Objects {
		var cluster, account string
		switch typed := object.Typed.(type) {
		case v1.Pool:
			cluster, account = typed.PoolSpec().ClusterName, typed.PoolSpec().Template.Spec.AccountName
		case *v1.Machine:
			cluster, account = typed.Spec.ClusterName, typed.Spec.AccountName
		case *v1.WorkloadCluster:
			account = model.Either(typed.Spec.Infrastructure, &v1.Infrastructure{}).AccountName
		}
		if cluster != "" && f.cluster != nil && cluster != f.cluster.Name {
			problems = append(problems, object.Problem("spec.clusterName", "is not the file's cluster, %s", f.cluster.Name))
		} else if account != "" && !slices.ContainsFunc(f.wanted.Accounts, func(a v1.CloudAccount) bool { return a.Name == account }) {
			problems = append(problems, object.Problem("spec", "names the CloudAccount %s, which the files lack; add it", account))
		}
	}
	return problems
}

func (f *clusterFile) readContents() (problems manifest.Problems) {
	for _, d := range f.Documents {
		var object client.Object
		switch {
		case d.APIVersion == "v1" && d.Kind == "Namespace":
		case cmp.Or(d.Namespace, f.Namespace) != f.Namespace && (d.IsDrovers() || d.Kind == kube.KindSecret || d.Kind == "ConfigMap"):
			problems = append(problems, d.Problem("metadata.namespace", "is not the cluster's, %s; put all objects in one", f.Namespace))
		case d.IsDrovers():
		case d.Root.Get("sops") != nil:
			problems = append(problems, d.Problem("sops", "this is encrypted; decrypt it, as with sops exec-file"))
		case d.APIVersion == "v1" && d.Kind == kube.KindSecret:
			object = &corev1.Secret{}
		case d.APIVersion == "v1" && d.Kind == "ConfigMap":
			object = &corev1.ConfigMap{}
		default:
			problems = append(problems, d.Problem("kind", "is not one of Drover's; to apply it in the new cluster, make it one of spec.addons"))
		}
		if object == nil {
			continue
		}
		problems = append(problems, d.DecodeInto(object)...)
		if secret, isSecret := object.(*corev1.Secret); isSecret {
			secret.Data, secret.StringData = check.DataOf(secret), nil
		}
		object.SetNamespace(f.Namespace)
		bundle.Renew(object)
		f.contents = append(f.contents, content{object, d.File})
	}
	return problems
}

func put(object client.Object, key string, value []byte) {
	switch o := object.(type) {
	case *corev1.Secret:
		o.Data = with(o.Data, key, value)
	case *corev1.ConfigMap:
		delete(o.Data, key)
		if delete(o.BinaryData, key); utf8.Valid(value) {
			o.Data = with(o.Data, key, string(value))
		} else {
			o.BinaryData = with(o.BinaryData, key, value)
		}
	}
}

func with[T any](values map[string]T, key string, value T) map[string]T {
	if values == nil {
		values = map[string]T{}
	}
	values[key] = value
	return values
}

// given returns the Secret or the ConfigMap that is like this one and has its name, or nil.
func (f *clusterFile) given(like client.Object) client.Object {
	return lists.First(f.contents, func(c content) bool { return refOfAny(c.Object) == refOfAny(like) }).Object
}

func (f *clusterFile) named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: f.Namespace, Name: name}
}

// readFromFile takes NAME=PATH or NAME/KEY=PATH.
func (f *clusterFile) readFromFile(flag string) error {
	target, path, complete := strings.Cut(flag, "=")
	name, key, _ := strings.Cut(target, "/")
	key = cmp.Or(key, filepath.Base(path))
	var object client.Object
	switch secrets, configMaps := f.wanted.Needs(); {
	case !complete || path == "":
		return errors.New("write NAME=PATH or NAME/KEY=PATH")
	case len(validation.IsConfigMapKey(key)) > 0:
		return fmt.Errorf("the key %q may have only letters, digits, -, _ and dots; name another, as in %s/KEY=%s", key, name, path)
	case secrets.Has(model.Sibling(f.cluster, name)):
		object = &corev1.Secret{ObjectMeta: f.named(name)}
	case configMaps.Has(model.Sibling(f.cluster, name)):
		object = &corev1.ConfigMap{ObjectMeta: f.named(name)}
	default:
		return fmt.Errorf("nothing in the files names a Secret or a ConfigMap %q", name)
	}
	file, err := os.Open(filepath.Clean(path))
	if err != nil {
		return err
	}
	defer file.Close()
	value, err := io.ReadAll(io.LimitReader(file, corev1.MaxSecretSize+1))
	if err != nil {
		return err
	} else if len(value) > corev1.MaxSecretSize {
		return fmt.Errorf("a %s holds at most 1 MiB; split the file over several", bundle.KindOf(object))
	}
	if f.given(object) == nil {
		f.contents = append(f.contents, content{object, path})
	}
	put(f.given(object), key, value)
	// A mistake in the network plugin's manifest would otherwise show only when the servers run.
	if slices.ContainsFunc(f.cluster.Spec.Addons, func(addon v1.Addon) bool { return addons.Source(addon).Name == name }) {
		_, err = addons.Parse(map[string][]byte{key: value})
	}
	return err
}

// readEnvironment makes the Secrets of the accounts that were given none.
func (f *clusterFile) readEnvironment() {
	for _, account := range f.wanted.Accounts {
		variables := credentialVariables[account.Spec.Provider]
		if account.Spec.SecretRef == nil || len(variables) == 0 || os.Getenv(variables[0].name) == "" {
			continue
		}
		secret := &corev1.Secret{ObjectMeta: f.named(account.Spec.SecretRef.Name)}
		for _, v := range variables {
			if value := os.Getenv(v.name); value != "" {
				put(secret, v.key, []byte(value))
			}
		}
		if f.given(secret) == nil {
			f.contents = append(f.contents, content{secret, "$" + variables[0].name})
		}
	}
}

// lacking says how to give each Secret and ConfigMap that the objects need, and that neither the input nor the cluster has.
func (f *clusterFile) lacking(ctx context.Context, c *cluster, users *bundle.Bundle) (lacks error) {
	secrets, configMaps := users.Inputs()
	var needed []client.Object
	for key := range secrets {
		needed = append(needed, &corev1.Secret{ObjectMeta: f.named(key.Name)})
	}
	for key := range configMaps {
		needed = append(needed, &corev1.ConfigMap{ObjectMeta: f.named(key.Name)})
	}
	slices.SortFunc(needed, func(a, b client.Object) int { return cmp.Compare(a.GetName(), b.GetName()) })
	for _, object := range needed {
		name := object.GetName()
		if err := f.over(c).Get(ctx, model.KeyOf(object), object); client.IgnoreNotFound(err) != nil {
			return err
		} else if err == nil {
			continue
		}
		remedy := fmt.Sprintf("pass --from-file %s=PATH, or --from-file %[1]s/KEY=PATH for each of its keys", name)
		if slices.ContainsFunc(f.cluster.Spec.Addons, func(addon v1.Addon) bool { return addons.Source(addon).Name == name }) {
			remedy = fmt.Sprintf("pass --from-file %s=PATH, with the manifest of that add-on", name)
		}
		for _, account := range f.wanted.Accounts {
			if variables := credentialVariables[account.Spec.Provider]; len(variables) > 0 && model.Either(account.Spec.SecretRef, &v1.SecretRef{}).Name == name {
				remedy = "export " + variables[0].name
			}
		}
		lacks = errors.Join(lacks, fmt.Errorf("%s is missing; %s, or add it to the file", content{Object: object}, remedy))
	}
	return lacks
}

// overlay reads the input's Secrets and ConfigMaps as if they were stored already.
type overlay struct {
	client.Reader
	file *clusterFile
}

func (f *clusterFile) over(c *cluster) client.Reader { return overlay{c, f} }

func (o overlay) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	into.SetName(key.Name)
	switch given := o.file.given(into).(type) {
	case *corev1.Secret:
		given.DeepCopyInto(into.(*corev1.Secret))
	case *corev1.ConfigMap:
		given.DeepCopyInto(into.(*corev1.ConfigMap))
	default:
		return o.Reader.Get(ctx, key, into, options...)
	}
	return nil
}

// changedContents returns the Secrets and ConfigMaps that the cluster lacks, or has with other content.
func (f *clusterFile) changedContents(ctx context.Context, c *cluster) (changed []content, _ error) {
	for _, given := range f.contents {
		stored := c.newObject(bundle.KindOf(given.Object))
		if err := c.Get(ctx, model.KeyOf(given), stored); client.IgnoreNotFound(err) != nil {
			return nil, err
		} else if err != nil || !bundle.SameContent(given.Object, stored) {
			changed = append(changed, given)
		}
	}
	return changed, nil
}
