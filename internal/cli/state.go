package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/rest"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/deploy"
	"drover.dev/drover/internal/controller"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/runtime/apiserver"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/programs"
)

// What a state folder holds.
const (
	lockFile       = "drover.lock"
	logFile        = "drover.log"
	kubeconfigFile = "kubeconfig"
	backupFile     = "drover.backup"
	// ownerFile names the cluster that those two are of. One that manages itself has no object here to tell by.
	ownerFile = "cluster"
	// managementDir has the data and the logs of etcd and the API server.
	managementDir = "management"
	// backupKeyFiles outlast drover down, as the backups do. The star is the cluster's id.
	backupKeyFiles = "backup-key-*.txt"
)

const (
	startPatience = 3 * time.Minute
	// replyPatience is how long the controllers stay for the replies to their creates, when the command has ended.
	replyPatience = 15 * time.Second
)

// stateFolder is a management cluster whose data is in a folder, and which runs only while a command has it open.
type stateFolder struct {
	*cluster
	dir    string
	lock   io.Closer
	server *apiserver.Server

	// The controllers' own, from their start. failed is set before ended is closed.
	stop   context.CancelFunc
	ended  chan struct{}
	failed error
}

// defaultStateDir follows the XDG base directory specification.
func defaultStateDir(clusterName string) (string, error) {
	base := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(base) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", usageErrorf("there is no home folder for the state: %v; pass --state", err)
		}
		base = filepath.Join(home, ".local", "state")
	}
	return filepath.Join(base, "drover", clusterName), nil
}

func isStateFolder(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, lockFile))
	return err == nil
}

// openState locks a folder, which it makes if need be, and starts its API server.
func openState(command *cobra.Command, dir, namespace string) (_ *stateFolder, err error) {
	s := &stateFolder{}
	if s.dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	if entries, _ := os.ReadDir(s.dir); len(entries) > 0 && !isStateFolder(s.dir) {
		return nil, usageErrorf("%s has files of something else's; name a new or an empty folder for the state", s.dir)
	}
	if err = os.MkdirAll(s.dir, 0o700); err == nil {
		err = os.Chmod(s.dir, 0o700) //nolint:gosec // It is a folder.
	}
	if err == nil {
		s.lock, err = programs.TryLock(s.path(lockFile))
	}
	if errors.Is(err, programs.ErrLocked) {
		return nil, fmt.Errorf("another drover is using the state folder %s; wait until it has ended, or end it with Ctrl-C", s.dir)
	} else if err != nil {
		return nil, fmt.Errorf("cannot use the state folder: %w", err)
	}
	if err := s.start(command, namespace); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *stateFolder) path(names ...string) string {
	return filepath.Join(append([]string{s.dir}, names...)...)
}

func (s *stateFolder) start(command *cobra.Command, namespace string) error {
	found, err := programs.Find(command.Context(), command.ErrOrStderr(), "etcd", "kube-apiserver")
	if err == nil {
		err = os.MkdirAll(s.path(managementDir), 0o700)
	}
	if err == nil {
		found["etcd"], err = pinned(s.path(managementDir, "etcd-program"), found["etcd"])
	}
	if err != nil {
		return err
	}
	for name := range found {
		_ = os.Remove(s.path(managementDir, name+".log")) // There is none at first.
	}
	ctx, cancel := context.WithTimeout(command.Context(), startPatience)
	defer cancel()
	// The only token is the administrator's. There is no garbage collector, as Drover deletes what its objects own.
	s.server, err = apiserver.Start(ctx, apiserver.Options{
		Dir: s.path(managementDir), Programs: found, Address: net.IPv4(127, 0, 0, 1),
		Arguments: []string{"--anonymous-auth=false", "--authorization-mode=AlwaysAllow", "--profiling=false"},
	})
	if err != nil {
		return err
	}
	text, err := s.server.Version()
	if err != nil {
		return err
	} else if has, err := utilversion.ParseGeneric(text); err == nil && has.Major() == 1 && has.Minor() < 31 {
		return fmt.Errorf("%s is %s, and Drover needs v1.31 or later; take it off PATH, and Drover installs its own", found["kube-apiserver"], text)
	}
	if s.cluster, err = newCluster(rest.CopyConfig(s.server.Admin), namespace); err != nil {
		return err
	}
	var crds bytes.Buffer
	if err := deploy.WriteCRDs(&crds); err != nil {
		return err
	}
	if err := s.applyManifests(ctx, crds.Bytes()); err != nil {
		return err
	}
	return cmp.Or(s.server.AwaitCRDs(ctx), s.ensureNamespace(ctx, namespace))
}

// pinned returns the program that a folder first used, while that exists. etcd cannot read the data of every other version.
func pinned(link, found string) (string, error) {
	if first, err := filepath.EvalSymlinks(link); err == nil {
		return first, nil
	}
	found, err := filepath.Abs(found)
	if err != nil {
		return "", err
	}
	_ = os.Remove(link) // It dangles, or does not exist.
	return found, os.Symlink(found, link)
}

// runControllers starts the ordinary controllers, until close. They outlast a Ctrl-C, so that they can be ended in order.
func (s *stateFolder) runControllers(ctx context.Context) error {
	if s.ended != nil {
		return nil
	}
	if err := s.forgetVerdicts(ctx); err != nil {
		return err
	}
	log, err := os.OpenFile(s.path(logFile), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	// They run as the user, on the user's own file.
	options := controller.Options{Namespace: s.namespace, AmbientCredentials: true, MetricsAddress: "0", ProbeAddress: "0", ProfileAddress: "0"}
	equip(&options, log, slog.LevelInfo)
	ctx, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.ended = make(chan struct{})
	go func() {
		defer close(s.ended)
		s.failed = errors.Join(controller.Run(ctx, s.server.Admin, options), log.Close())
	}()
	return nil
}

// forgetVerdicts takes from status what only held while the controllers last ran, so that it does not pass for news.
func (s *stateFolder) forgetVerdicts(ctx context.Context) error {
	stored, err := s.gather(ctx, s.namespace)
	for i := range stored.Accounts {
		account := &stored.Accounts[i]
		err = errors.Join(err, kube.UpdateStatus(ctx, s, account, func() { meta.RemoveStatusCondition(&account.Status.Conditions, v1.ConditionReady) }))
	}
	for i := range stored.Clusters {
		cluster := &stored.Clusters[i]
		err = errors.Join(err, kube.UpdateStatus(ctx, s, cluster, func() {
			cluster.Status.Infrastructure.HeldBy = nil
			for _, condition := range []string{v1.ConditionReady, v1.ConditionReachable, v1.ConditionAddonsReady} {
				meta.RemoveStatusCondition(&cluster.Status.Conditions, condition)
			}
		}))
	}
	return err
}

// failure returns an error once the controllers or one of the programs have stopped by themselves.
func (s *stateFolder) failure() error {
	select {
	case <-s.ended:
		return fmt.Errorf("the controllers have stopped: %w; see %s", s.failed, s.path(logFile))
	default:
		return s.server.Failure()
	}
}

// close stops everything and lets go of the folder, which may be nil.
func (s *stateFolder) close() {
	if s == nil {
		return
	}
	s.halt()
	_ = s.lock.Close() // Nothing was written.
}

func (s *stateFolder) halt() {
	if s.ended != nil && s.failure() == nil {
		// A create whose reply is cut off leaves its Machine in doubt for a while.
		ctx, cancel := context.WithTimeout(context.Background(), replyPatience)
		defer cancel()
		_ = poll(ctx, func() (bool, error) { // Doubt is safe.
			stored, err := s.gather(ctx, s.namespace)
			return !stored.Sending(), err
		})
	}
	if s.ended != nil {
		s.stop()
		<-s.ended
	}
	if s.server != nil {
		s.server.Stop()
	}
}

// write replaces one of the folder's files.
func (s *stateFolder) write(name string, content []byte) error {
	return replaceFile(s.path(name), func(out *os.File) error {
		_, err := out.Write(content)
		return err
	})
}

// has reports whether any of the files exists.
func (s *stateFolder) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := os.Stat(s.path(name))
		return err == nil
	})
}

// erase stops everything, and removes what is Drover's but for the keys of backups. It returns the paths of those.
func (s *stateFolder) erase() (kept []string, err error) {
	s.halt()
	for _, name := range []string{kubeconfigFile, backupFile, ownerFile, managementDir, logFile} {
		err = errors.Join(err, os.RemoveAll(s.path(name)))
	}
	if kept = s.backupKeys(); err == nil && len(kept) == 0 {
		err = os.Remove(s.path(lockFile))
		_ = os.Remove(s.dir) // The user's own files keep it.
	}
	return kept, err
}

func (s *stateFolder) backupKeys() []string {
	names, _ := fs.Glob(os.DirFS(s.dir), backupKeyFiles) // The pattern is well-formed.
	return lists.Map(names, func(name string) string { return s.path(name) })
}
