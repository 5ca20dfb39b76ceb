package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"drover.dev/drover/internal/cli/explain"
	"drover.dev/drover/internal/cli/takeover"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/bundle"
	"drover.dev/drover/internal/runtime/archive"
	"drover.dev/drover/internal/runtime/kube"
)

// bundleFlags are what backup and restore share.
type bundleFlags struct {
	clusterFlags
	file, keyFile string
}

func (f *bundleFlags) addTo(command *cobra.Command) {
	f.clusterFlags.addTo(command)
	command.Flags().StringVarP(&f.file, "filename", "f", "", "the backup's file")
	command.Flags().StringVar(&f.keyFile, "key-file", "", "file with the key that encrypts it, as age-keygen writes one")
	_ = command.MarkFlagRequired("filename") // It fails only for a flag that does not exist.
}

// key returns nil if none is named.
func (f *bundleFlags) key() (key *archive.Key, err error) {
	if f.keyFile == "" {
		return key, nil
	}
	text, err := os.ReadFile(f.keyFile)
	if key = new(archive.Key); err == nil {
		*key, err = archive.ParseKey(text)
	}
	if err != nil {
		return nil, usageErrorf("--key-file: %v", err)
	}
	return key, nil
}

func backupCommand() *cobra.Command {
	var o bundleFlags
	command := &cobra.Command{
		Use: "backup -f FILE", Short: "Save Drover's objects, and the Secrets that they need, in one file", Args: cobra.NoArgs,
		Long: `Save Drover's objects, and the Secrets and ConfigMaps that they need, in one file
for drover restore. The file holds credentials, so only you may read it.
To back up what runs in a cluster, see drover etcd.`,
		Example: "  drover backup -A -f drover.backup --key-file key.txt",
		RunE: func(command *cobra.Command, _ []string) error {
			key, err := o.key()
			if err != nil {
				return err
			}
			// SameFile is false for a file that does not exist.
			target, _ := os.Stat(o.file)
			if keyFile, _ := os.Stat(o.keyFile); os.SameFile(target, keyFile) {
				return usageErrorf("-f %s is the key's file, which earlier backups need; name another", o.file)
			}
			return o.use(func(c *cluster) error {
				ctx := command.Context()
				objects, err := c.gather(ctx, c.namespace)
				if err != nil {
					return err
				} else if len(objects.Objects()) == 0 {
					// An empty backup must not take a good one's place.
					return errors.New(c.nothingHere(ctx))
				}
				if err := c.gatherNeeds(ctx, objects, objects); err != nil {
					return err
				}
				if err := replaceFile(o.file, func(out *os.File) error { return archive.WriteBundle(out, key, *objects) }); err != nil {
					return fmt.Errorf("cannot write %s: %w", o.file, err)
				}
				sayf(command, "Saved %s to %s, with %s and %s", explain.Plural(len(objects.Objects()), "object"), o.file,
					explain.Plural(len(objects.Machines), "Machine"), explain.Plural(len(objects.Secrets), "Secret"))
				for i := range objects.Clusters {
					// A journal that outlived its takeover could undo it, so none is saved.
					if journal, _ := kube.Find[corev1.ConfigMap](ctx, c, model.KeyOf(takeover.JournalOf(model.KeyOf(&objects.Clusters[i])))); journal != nil {
						sayf(command, "Note: the takeover of %s is unfinished, and cannot go on from this file. Back up again once it is done.", objects.Clusters[i].Name)
					}
				}
				return nil
			})
		},
	}
	o.addTo(command)
	o.addAllNamespacesTo(command)
	return command
}

// gather returns a namespace's objects of Drover's own kinds.
func (c *cluster) gather(ctx context.Context, namespace string) (*bundle.Bundle, error) {
	objects, _, err := c.list(ctx, allKinds, client.InNamespace(namespace))
	for _, object := range objects {
		object.SetManagedFields(nil)
	}
	b := &bundle.Bundle{Time: *model.Time(time.Now())}
	b.Add(objects...)
	return b, err
}

// gatherNeeds adds those of the Secrets and ConfigMaps that users need which exist.
func (c *cluster) gatherNeeds(ctx context.Context, b, users *bundle.Bundle) (err error) {
	secrets, configMaps := users.Needs()
	if b.Secrets, err = existing[corev1.Secret](ctx, c, secrets); err == nil {
		b.ConfigMaps, err = existing[corev1.ConfigMap](ctx, c, configMaps)
	}
	return err
}

func existing[T any, P kube.Object[T]](ctx context.Context, c *cluster, keys sets.Set[model.Key]) (all []T, _ error) {
	for _, key := range slices.SortedFunc(slices.Values(keys.UnsortedList()), func(a, b model.Key) int { return cmp.Compare(a.String(), b.String()) }) {
		found, err := kube.Find[T, P](ctx, c, key)
		if err != nil {
			return nil, err
		} else if found != nil {
			all = append(all, *found)
		}
	}
	return all, nil
}

// replaceFile leaves either the former file or the whole new one, which only its owner may read.
func replaceFile(path string, write func(*os.File) error) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+"-")
	if err != nil {
		return err
	}
	if err = errors.Join(write(file), file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return nil
}
