package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/explain"
	"drover.dev/drover/internal/cli/manifest"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/kube"
)

const (
	// obstaclePatience is how long something that needs a person must last before a command ends for it.
	obstaclePatience = 20 * time.Second
	requestPatience  = 30 * time.Second
)

// siteFlags are what up and down share.
type siteFlags struct {
	source    manifest.Source
	fromFiles []string
	dir       string
	timeout   time.Duration
	yes       consent
}

func (o *siteFlags) addTo(command *cobra.Command) {
	addSourceTo(command, &o.source)
	o.yes.addTo(command)
	flags := command.Flags()
	flags.StringArrayVar(&o.fromFiles, "from-file", nil, "fill a Secret or a ConfigMap that the manifests name, as NAME=PATH or NAME/KEY=PATH")
	flags.StringVar(&o.dir, "state", "", "the state folder (default: drover/CLUSTER in XDG_STATE_HOME, or in ~/.local/state)")
	flags.DurationVar(&o.timeout, "timeout", time.Hour, "how long to wait for the servers, or 0 for no limit")
}

// site is one cluster's file, its state folder, and the management cluster that has its objects now.
type site struct {
	*siteFlags
	command *cobra.Command
	began   time.Time
	file    *clusterFile
	state   *stateFolder
	// home is the state folder's cluster or, if that manages itself, the file's own.
	home *cluster
	// stored is the WorkloadCluster that home has, or nil.
	stored   *v1.WorkloadCluster
	progress explain.Ticker
}

// read checks the input, and starts nothing.
func (o *siteFlags) read(command *cobra.Command) (s *site, err error) {
	if o.timeout < 0 {
		return nil, usageErrorf("--timeout: %s is negative; use 0 for no limit", o.timeout)
	}
	s = &site{siteFlags: o, command: command, began: time.Now()}
	if s.file, err = readClusterFile(command, o.source, o.fromFiles); err == nil && o.dir == "" {
		o.dir, err = defaultStateDir(s.file.cluster.Name)
	}
	return s, err
}

// use runs work while the state folder's API server does.
func (s *site) use(ctx context.Context, work func(context.Context) error) (err error) {
	if s.state, err = openState(s.command, s.dir, s.file.Namespace); err != nil {
		return err
	}
	defer s.state.close()
	if err := s.findObjects(ctx); err != nil {
		return err
	}
	return work(ctx)
}

func (s *site) findObjects(ctx context.Context) error {
	var all v1.WorkloadClusterList
	if err := s.state.List(ctx, &all); err != nil {
		return err
	}
	if err := s.claim(all.Items); err != nil {
		return err
	}
	record, err := s.state.moveRecord(ctx, s.file.Namespace)
	if err != nil {
		return err
	}
	reachable := s.state.has(kubeconfigFile)
	switch s.home = s.state.cluster; {
	case record != nil && (!reachable || !model.Made(s.file.cluster)):
		return fmt.Errorf("the state folder is the %s of an unfinished move, with %s; run that drover move again, or add --cancel to it", record.Data[recordRole], record.Data[recordServer])
	case record != nil || (len(all.Items) == 0 && reachable && model.Made(s.file.cluster)):
		if err := s.askItself(ctx, record); err != nil {
			return err
		}
	}
	s.stored, err = kube.Find[v1.WorkloadCluster](ctx, s.home, model.KeyOf(s.file.cluster))
	return err
}

// claim refuses a folder that has the objects, the kubeconfig or the backup of another cluster.
func (s *site) claim(stored []v1.WorkloadCluster) error {
	var owners []string
	if noted, err := os.ReadFile(s.state.path(ownerFile)); err == nil && s.state.has(kubeconfigFile, backupFile) {
		owners = append(owners, strings.TrimSpace(string(noted)))
	}
	for i := range stored {
		owners = append(owners, model.KeyOf(&stored[i]).String())
	}
	own := model.KeyOf(s.file.cluster).String()
	for _, other := range owners {
		if other != own {
			return fmt.Errorf("the state folder %s has the cluster %s, and the file has %s; pass another --state, or correct the file", s.state.dir, other, own)
		}
	}
	return s.state.write(ownerFile, []byte(own+"\n"))
}

// itself connects to the file's cluster, with the kubeconfig that up has written.
func (s *site) itself() (*cluster, error) {
	return (&clusterFlags{kubeconfig: s.state.path(kubeconfigFile), namespace: s.file.Namespace, timeout: requestPatience}).connect()
}

func (s *site) mover(from, to *cluster) *mover {
	side := func(c *cluster) side { return side{cluster: c, idle: c == s.state.cluster && s.state.ended == nil} }
	return &mover{from: side(from), to: side(to), namespace: s.file.Namespace, patience: arrivalPatience, sayf: s.notef}
}

// askItself ends an unfinished move between the state folder and the cluster, and sees whether that has the objects.
func (s *site) askItself(ctx context.Context, own *corev1.ConfigMap) error {
	itself, err := s.itself()
	if err != nil {
		return err
	}
	its, err := itself.moveRecord(ctx, s.file.Namespace)
	if err != nil {
		return fmt.Errorf("the cluster may manage itself, and cannot be asked: %w; if it is lost for good, remove %s and run drover down --lost", err, s.state.dir)
	}
	switch {
	case (own != nil && own.Data[recordRole] == roleSource) || (its != nil && its.Data[recordRole] == roleTarget):
		err = s.mover(s.state.cluster, itself).settle(ctx)
	case own != nil || its != nil:
		err = s.mover(itself, s.state.cluster).settle(ctx)
	}
	if err != nil {
		return err
	}
	found, err := kube.Find[v1.WorkloadCluster](ctx, itself, model.KeyOf(s.file.cluster))
	if found != nil {
		s.home = itself
	} else if lacksCRDs(err) {
		return nil
	}
	return itself.explain(err)
}

func (s *site) selfManaged() bool { return s.home != s.state.cluster }

// derivedID is the same whenever a file is used, so its servers can be found when the state folder is lost.
func (s *site) derivedID() string {
	return model.Digest("drover up " + model.KeyOf(s.file.cluster).String())
}

// id is the cluster's, or the one that it would get.
func (s *site) id() v1.ID {
	id := s.derivedID()
	// Backups are stored under the id, and a new cluster must not prune those of an earlier one.
	if earlier := len(s.state.backupKeys()); earlier > 0 {
		id = fmt.Sprint(id, "-", earlier+1)
	}
	return cmp.Or(model.Either(s.stored, &v1.WorkloadCluster{}).Spec.ID, s.file.cluster.Spec.ID, v1.ID(id))
}

// notef prints a line of progress.
func (s *site) notef(format string, args ...any) {
	passed := int(time.Since(s.began).Seconds())
	sayf(s.command, "[%2d:%02d] %s", passed/60, passed%60, fmt.Sprintf(format, args...))
}

// retry ends the backoffs, as whoever runs a command again has probably corrected something.
func (s *site) retry(ctx context.Context, fleet *explain.Fleet) error {
	for _, ref := range fleet.Refs() {
		object := fleet.Get(ref).(client.Object)
		if _, isPool := object.(v1.Pool); ((isPool && !model.IsRevision(object)) || ref.Kind == v1.KindWorkloadCluster) && !fleet.Why(ref, explain.Shell{}).Ready {
			if err := client.IgnoreNotFound(s.home.annotate(ctx, object, v1.AnnotationRetry, time.Now().UTC().Format(time.RFC3339Nano))); err != nil {
				return err
			}
		}
	}
	return nil
}

// follow prints what changes, until step is done, the time is up, or something needs a person for which it may end.
func (s *site) follow(ctx context.Context, timeout time.Duration, obstacle func(*explain.Fleet) string, step func(*explain.Fleet) (done bool, _ error)) error {
	var silence string
	began, unobstructed := time.Now(), time.Now()
	return poll(ctx, func() (bool, error) {
		late := timeout > 0 && time.Since(began) > timeout
		if err := s.state.failure(); err != nil {
			return false, err
		}
		fleet, err := s.home.fleet(ctx, allKinds...)
		if err != nil {
			// A cluster that manages itself may be replacing the member that answered.
			if err = s.home.explain(err); late || ctx.Err() != nil {
				return false, err
			} else if silence == "" {
				silence = err.Error()
				s.notef("%s", silence)
			}
			return false, nil
		}
		silence = ""
		for _, line := range s.progress.Lines(fleet) {
			s.notef("%s", line)
		}
		if done, err := step(fleet); done || err != nil {
			return done, err
		}
		switch cause := obstacle(fleet); {
		case late:
			return false, &exitError{ExitUnsettled, fmt.Errorf("not done within %s: %s", timeout, cmp.Or(cause, fleet.Awaited()))}
		case cause == "":
			unobstructed = time.Now()
		case time.Since(unobstructed) > obstaclePatience:
			return false, &exitError{ExitUnsettled, errors.New(cause)}
		}
		return false, nil
	})
}

// sayWhatIsLeft follows a command that has ended before its work did.
func (s *site) sayWhatIsLeft(ctx context.Context, next string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), asideTimeout)
	defer cancel()
	if fleet, err := s.home.fleet(ctx, allKinds...); err == nil {
		sayEach(s.command, "", fleet.Holdings())
	}
	sayf(s.command, "%s", next)
}
