package integration

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/bootstrap"
	"drover.dev/drover/internal/model/pki"
	"drover.dev/drover/internal/model/quorum"
	"drover.dev/drover/internal/runtime/archive"
	"drover.dev/drover/internal/runtime/etcd"
	"drover.dev/drover/test/lab"
	"drover.dev/drover/test/lab/bucket"
	"drover.dev/drover/test/lab/loopback"
)

const (
	backupKey = clusterName + "-backup-key"
	etcdData  = "all that etcd holds"
)

// loneEtcd has the world's first server for its one member. It is never asked to change that.
type loneEtcd struct {
	etcd.Client
	w         *world
	snapshots atomic.Int32
}

func (e *loneEtcd) Survey(context.Context, etcd.Access) quorum.Survey {
	survey, first := quorum.Survey{Began: e.w.clock.Now()}, e.w.cloud.Created()[0]
	if first.Gone.IsZero() {
		survey.Members = []v1.Member{{ID: "1", Name: first.Name, Address: first.Address, Healthy: true, Leader: true, EtcdVersion: "3.6.5"}}
	} else {
		survey.Problem = model.Cause{Reason: v1.ReasonMembersUnknown, Message: "no member answers"}
	}
	return survey
}

func (e *loneEtcd) Snapshot(context.Context, etcd.Access, v1.Member) (io.ReadCloser, error) {
	e.snapshots.Add(1)
	return io.NopCloser(bytes.NewReader(bucket.Snapshot([]byte(etcdData)))), nil
}

// backedUp is a made cluster of one member, with a first backup. No API server answers at its endpoint.
type backedUp struct {
	*world
	bucket *bucket.Bucket
	member *loneEtcd
	roots  pki.Roots
}

func newBackedUp(t *testing.T) *backedUp {
	w := &backedUp{world: newWorld(t), bucket: bucket.New(t), roots: bucket.Roots(t)}
	w.member = &loneEtcd{w: w.world}
	w.etcd = w.member
	w.start()
	w.createAccount(simcore.Token)
	cluster := &v1.WorkloadCluster{ObjectMeta: w.meta(clusterName), Spec: v1.WorkloadClusterSpec{ControlPlane: &v1.ControlPlane{
		Endpoint: loopback.Address(), Backup: &v1.Backup{Keep: 2, S3: v1.S3Store{URL: w.bucket.URL, SecretRef: v1.SecretRef{Name: "s3"}}},
	}}}
	w.create(&corev1.Secret{ObjectMeta: w.meta("s3"), Data: bucket.Credentials()}, cluster)
	w.createMembers()
	w.await("the first server", func() bool { return len(w.machines()) == 1 && w.machines()[0].Spec.ProviderID != "" })
	for _, secret := range w.roots.Secrets(cluster) {
		w.create(secret)
	}
	edit(w.world, clusterName, func(cluster *v1.WorkloadCluster) { cluster.Spec.ClusterUID = "uid" })
	w.awaitCondition(v1.ConditionBackedUp, v1.ReasonAsExpected)
	t.Cleanup(func() {
		for _, secret := range []string{bucket.SecretKey, "AGE-SECRET-KEY", "PRIVATE KEY", "X-Amz-Signature"} {
			equal(w.world, "the log holds "+secret, strings.Contains(w.logged(), secret), false)
		}
	})
	return w
}

func (w *backedUp) createMembers() {
	w.createPool(1, func(pool *v1.MachineDeployment) {
		pool.Spec.Role, pool.Spec.Template.Spec.Version = v1.RoleControlPlane, "v1.33.4"
	})
}

func (w *backedUp) cluster() *v1.WorkloadCluster {
	return get[v1.WorkloadCluster](w.world, clusterName)
}

func (w *backedUp) awaitCondition(kind, reason string, words ...string) {
	w.Helper()
	w.await(kind+" to show "+reason, func() bool { return says(model.Condition(w.cluster().Status.Conditions, kind), reason, words...) })
}

// stored returns the objects in the bucket whose names end so.
func (w *backedUp) stored(suffix string) []string {
	return slices.DeleteFunc(w.bucket.Names(), func(name string) bool { return !strings.HasSuffix(name, suffix) })
}

func (w *backedUp) setKey(key []byte) (was []byte) {
	edit(w.world, backupKey, func(secret *corev1.Secret) { was, secret.Data[archive.KeyField] = secret.Data[archive.KeyField], key })
	return was
}

func TestBackupsKeepTheirScheduleThroughFailuresAndRestarts(t *testing.T) {
	w := newBackedUp(t)
	first := w.cluster().Status.Backup.Last.Name
	w.operate("", "etcd list "+clusterName, cli.ExitOK, first, "v1.33.4", "Verified")

	w.stop()
	editStatus(w.world, w.cluster(), func(c *v1.WorkloadCluster) { c.Status = v1.WorkloadClusterStatus{} })
	w.start()
	w.awaitCondition(v1.ConditionBackedUp, v1.ReasonAsExpected)
	equal(w.world, "the last backup after a lost status", w.cluster().Status.Backup.Last.Name, first)
	equal(w.world, "snapshots", w.member.snapshots.Load(), 1)

	w.clock.Jump(time.Hour)
	w.await("the next backup", func() bool { return w.cluster().Status.Backup.Count == 2 })
	good := w.stored(".age")
	w.bucket.Break(bucket.Full)
	w.clock.Jump(time.Hour)
	w.awaitCondition(v1.ConditionBackedUp, v1.ReasonStoreFailed, "the bucket is full")
	w.awaitOutput("why "+clusterName, v1.ReasonStoreFailed)
	w.operate("", "etcd snapshot "+clusterName, cli.ExitFailed, "no backup was made", "the bucket is full")
	sameNames(w.world, "backups while the store is full", w.stored(".age"), good)

	w.bucket.Break(nil)
	w.clock.Jump(10 * time.Minute)
	w.awaitCondition(v1.ConditionBackedUp, v1.ReasonAsExpected)
	if now := w.stored(".age"); len(now) != 2 || now[0] != good[1] {
		t.Errorf("the backups were %v, and are %v", good, now)
	}
	w.operate("", "etcd snapshot "+clusterName, cli.ExitOK, "written and verified")
}

func TestTheStoreAndTheKeyAreAllThatARestoreNeeds(t *testing.T) {
	w := newBackedUp(t)
	was := w.cluster()
	w.deletePool()
	w.delete(was)
	w.awaitSkipping(5*time.Second, "the cluster and its roots to go", func() bool {
		return find[v1.WorkloadCluster](w.world, clusterName) == nil && !slices.ContainsFunc(pki.SecretNames(was), func(name string) bool {
			return find[corev1.Secret](w.world, name) != nil
		})
	})

	w.create(&v1.WorkloadCluster{ObjectMeta: w.meta(clusterName), Spec: v1.WorkloadClusterSpec{ID: was.Spec.ID, ClusterUID: was.Spec.ClusterUID, ControlPlane: was.Spec.ControlPlane}})
	w.createMembers()
	w.advance(time.Minute, time.Minute)
	equal(w.world, "servers before the restore", len(w.cloud.Live()), 0)
	w.operate("", "etcd restore "+clusterName+" --yes --wait=false", cli.ExitOK, "is recorded")
	w.awaitRestorer(2)
	equal(w.world, "the root is back", string(get[corev1.Secret](w.world, clusterName+"-sa").Data[corev1.TLSCertKey]), string(w.roots.ServiceAccount.Public))
}

func TestAnUpgradeWaitsForItsBackup(t *testing.T) {
	w := newBackedUp(t)
	w.bucket.Break(bucket.Full)
	w.await("the member to pass for joined", func() bool {
		m := &w.machines()[0]
		m.Status.NodeRef = &v1.NodeRef{Name: m.Name, UID: "node"}
		return admin.Status().Update(w.ctx, m) == nil
	})
	// No rollout begins while the API server is silent, so the new version comes by scaling.
	w.editPool(func(pool *v1.MachineDeployment) {
		pool.Spec.Replicas, pool.Spec.Template.Spec.Version = new(int32(3)), "v1.34.3"
	})
	w.await("the new Machine to say why it waits", func() bool {
		return slices.ContainsFunc(w.machines(), func(m v1.Machine) bool {
			return says(ready(m.Status.Conditions), v1.ReasonWaitingForBackup, v1.AnnotationSkipBackup, "the bucket is full")
		})
	})
	w.bucket.Break(nil)
	w.awaitSkipping(15*time.Second, "the hold to end", func() bool { return w.machinesWith(v1.ReasonWaitingForBackup) == 0 })
	equal(w.world, "backups", len(w.stored("sha256")), 2)
}

func TestARestoreRefusesBeforeItTouchesAServer(t *testing.T) {
	w := newBackedUp(t)
	const restore = "etcd restore " + clusterName
	// The command goes by the status, and a backup by the survey itself.
	w.await("the status to show the quorum", func() bool {
		shown := quorum.Stored(w.cluster(), w.clock.Now())
		return len(shown.Members) == 1 && shown.Problem.None()
	})
	w.operate("", restore+" --dry-run", cli.ExitOK, "is whole", "Every change", w.machineNames()[0], "has its quorum")
	w.operate("n\n", restore, cli.ExitFailed, "nothing was done")
	w.operate("", restore+" --yes --backup none", cli.ExitFailed, "holds no backup")

	w.stop()
	wrong, err := archive.NewKey()
	w.must(err)
	right := w.setKey(wrong)
	w.operate("", restore+" --yes", cli.ExitFailed, "the key does not open it", backupKey)
	w.setKey(right)
	object := w.stored(".age")[0]
	whole := w.bucket.Read(object)
	w.bucket.Write(object, whole[:len(whole)-1])
	w.operate("", restore+" --yes", cli.ExitFailed, "damaged or cut short")
	equal(w.world, "a restore is recorded", w.cluster().Spec.Restore != nil, false)

	// The controller does not take the command's word for it.
	w.bucket.Write(object, whole)
	w.operate("", restore+" --yes --wait=false", cli.ExitOK, "is recorded")
	w.bucket.Write(object, whole[:len(whole)-1])
	w.start()
	w.awaitCondition(v1.ConditionEtcdRestored, v1.ReasonRestoreRefused, "damaged or cut short")
	for _, patch := range []string{`{"state": "Fencing"}`, `{"state": "Verifying"}`, `{"id": "another", "state": "Fencing"}`} {
		_, err := plane.Kubectl(w.ctx, nil, "-n", w.namespace, "patch", "dwc", clusterName, "--type=merge", "-p", `{"spec": {"restore": `+patch+`}}`)
		equal(w.world, "the edit "+patch+" is refused", strings.Contains(fmt.Sprint(err), "drover etcd restore"), true)
	}
	equal(w.world, "the member is deleted", model.Deleting(&w.machines()[0]), false)
	equal(w.world, "servers", len(w.cloud.Live()), 1)
}

var restoreSetting = regexp.MustCompile(`(?m)^restore_(\w+)='(.*)'$`)

// awaitRestorer waits for the nth server, and opens its copy as its script would. It returns the copy's URL.
func (w *backedUp) awaitRestorer(n int) string {
	w.Helper()
	w.awaitSkipping(2*time.Second, "a new server", func() bool {
		atMost(w.world, "servers at once", len(w.cloud.Live()), 1)
		return len(w.cloud.Created()) == n
	})
	files, settings := lab.WrittenFiles(w.cloud.Created()[n-1].UserData), map[string]string{}
	for _, match := range restoreSetting.FindAllStringSubmatch(files["/etc/drover/parts/restore-settings"], -1) {
		settings[match[1]] = match[2]
	}
	equal(w.world, "the user data holds a private key", strings.Contains(fmt.Sprint(files), "PRIVATE KEY"), false)
	sealed := w.fetch(settings["url"])
	equal(w.world, "the copy's digest", fmt.Sprintf("%x", sha256.Sum256([]byte(sealed))), settings["sha256"])
	open := exec.CommandContext(w.ctx, "bash", "-ec", `openssl enc -d -aes-256-ctr -K "$0" -iv "$(printf %032d 0)" | gzip -d | {
		read -r roots; base64 -d <<<"$roots" | tar -xO ca.key; cat; }`, settings["key"])
	open.Stdin = strings.NewReader(sealed)
	opened, err := open.Output()
	w.must(err)
	equal(w.world, "the copy holds the CA and the snapshot", string(opened) == string(w.roots.Cluster.Private)+string(bucket.Snapshot([]byte(etcdData))), true)
	equal(w.world, "copies in the store", len(w.stored(".sealed")), 1)
	return settings["url"]
}

func TestARestoreFencesFirstAndGivesEachMachineItsOwnCopy(t *testing.T) {
	w := newBackedUp(t)
	w.stop()
	w.operate("y\n", "etcd restore "+clusterName+" --wait=false", cli.ExitOK, "is recorded")
	w.bucket.Break(bucket.Full)
	w.start()
	w.await("the fence", func() bool { return w.cluster().Spec.Restore.State != v1.RestoreVerifying })
	w.restart()
	w.awaitSkipping(2*time.Second, "the copy to fail", func() bool {
		return says(ready(w.cluster().Status.Conditions), v1.ReasonRestoring, "sealing a copy", "the bucket is full")
	})
	equal(w.world, "servers before there is a copy", len(w.cloud.Live()), 0)
	w.operate("", "etcd snapshot "+clusterName, cli.ExitFailed, "being restored")
	w.bucket.Break(nil)
	w.restart()
	first := w.awaitRestorer(2)

	w.restart()
	w.advance(time.Hour, 20*time.Minute)
	equal(w.world, "servers after an hour of silence", len(w.cloud.Created()), 2)
	w.operate("", "etcd restore "+clusterName+" --timeout 1s", cli.ExitUnsettled, "is under way")
	w.delete(&w.machines()[0])
	w.awaitRestorer(3)
	equal(w.world, "the first URL", strings.Contains(w.fetch(first), "NoSuchKey"), true)

	// No server here can answer, so the test stands in for that step.
	edit(w.world, clusterName, func(cluster *v1.WorkloadCluster) { cluster.Spec.Restore.State = v1.RestoreCleaning })
	w.awaitCondition(v1.ConditionEtcdRestored, v1.ReasonAsExpected)
	equal(w.world, "copies in the store", len(w.stored(".sealed")), 0)
	equal(w.world, "the ticket is left", find[corev1.Secret](w.world, bootstrap.TicketSecret(w.cluster()).Name) != nil, false)
}
