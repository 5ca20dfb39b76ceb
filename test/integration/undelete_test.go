package integration

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/test/lab"
)

func TestTheCommandThatWhyGivesCancelsADeletion(t *testing.T) {
	w := newWorld(t)
	w.create(&corev1.Secret{ObjectMeta: w.meta("files"), StringData: map[string]string{"motd": "hello"}})
	w.up(1, func(pool *v1.MachineDeployment) {
		w.must(yaml.UnmarshalStrict([]byte(`kubeadm: {files: [{path: /etc/motd, contentFrom: {secretRef: {name: files}, key: motd}}]}`), &pool.Spec.Template.Spec.Bootstrap))
	})
	edit(w, clusterName, func(c *v1.WorkloadCluster) { c.Labels = map[string]string{"team": "a"} })
	remembered := []v1.UnsettledCreate{{MachineName: "lost", MachineID: "lost", AttemptID: "lost", Until: *model.Time(w.clock.Now().Add(time.Hour))}}
	editStatus(w, get[v1.CloudAccount](w, accountName), func(a *v1.CloudAccount) { a.Status.UnsettledCreates = remembered })
	cluster, key := get[v1.WorkloadCluster](w, clusterName), get[corev1.Secret](w, clusterName+"-drover-token-key")
	w.await("the finalizer", func() bool { return model.HasFinalizer(get[corev1.Secret](w, "files")) })

	w.delete(get[corev1.Secret](w, "files"), get[corev1.Secret](w, accountName))
	w.await("the Secrets' users to say so", func() bool {
		return says(ready(get[v1.CloudAccount](w, accountName).Status.Conditions), v1.ReasonInUse, "Secret cloud") && says(ready(w.pool().Status.Conditions), v1.ReasonInUse, "Secret files")
	})
	w.operate("", "why dmd/pool", cli.ExitOK, "drover undelete dmd/pool")
	w.delete(cluster, get[v1.CloudAccount](w, accountName))
	w.scale(2)
	w.awaitReady(2)
	w.operate("", "why", cli.ExitOK, "still serving these pools", "drover undelete dwc/home")

	// The first run is cut off just after it has let the cluster go.
	proxy, err := plane.NewProxy()
	w.must(err)
	defer proxy.Close()
	proxy.Set(lab.Tap{Before: func(r *http.Request, _ []byte) bool {
		return r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, "/workloadclusters") || r.URL.Query().Has("dryRun")
	}})
	path := filepath.Join(t.TempDir(), "kubeconfig")
	w.must(os.WriteFile(path, lab.Kubeconfig(proxy.Through(plane.Admin)), 0o600))
	var out strings.Builder
	cli.Execute(w.ctx, []string{"drover", "undelete", "dwc/home", "--kubeconfig", path, "-n", w.namespace}, nil, &out, &out)
	equal(w, "the cluster is gone, and the command has said how to go on: "+out.String(), find[v1.WorkloadCluster](w, clusterName) == nil && strings.Contains(out.String(), "run this command again"), true)
	w.advance(time.Minute, 30*time.Second)
	w.operate("", "undelete dwc/home", cli.ExitOK, "WorkloadCluster home is no longer deleted")
	w.operate("", "undelete dwc/home", cli.ExitOK, "Neither")

	w.await("all to be Ready", func() bool {
		return w.clusterCondition(clusterName, v1.ConditionReady).IsTrue() && ready(get[v1.CloudAccount](w, accountName).Status.Conditions).Reason == v1.ReasonReady
	})
	w.scale(3)
	w.awaitReady(3)
	back := get[v1.WorkloadCluster](w, clusterName)
	equal(w, "the cluster's spec and labels", fmt.Sprint(back.Spec, back.Labels), fmt.Sprint(cluster.Spec, cluster.Labels))
	equal(w, "the token key", get[corev1.Secret](w, key.Name).UID, key.UID)
	equal(w, "what the account remembers", len(get[v1.CloudAccount](w, accountName).Status.UnsettledCreates), 1)
	equal(w, "Secrets", w.kubectl("", "get", "secrets", "--output", "jsonpath={.items[*].metadata['name','deletionTimestamp']}"), "cloud files "+key.Name)
	equal(w, "creates and deletes", w.cloud.Calls(simcore.OpCreate, simcore.OpDelete), 3)
}

func TestUndeleteKeepsASecretThatAQuotaWouldNotLetBackIn(t *testing.T) {
	w := newWorld(t)
	w.up(1)
	w.await("the finalizer", func() bool { return model.HasFinalizer(get[corev1.Secret](w, accountName)) })
	secret := get[corev1.Secret](w, accountName)
	w.delete(secret)

	// The lab has no quota controller, so what is used only grows.
	quota := &corev1.ResourceQuota{ObjectMeta: w.meta("secrets"), Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourceSecrets: resource.MustParse("3")}}}
	w.create(quota)
	setUsed := func(used string, room bool) {
		quota.Status = corev1.ResourceQuotaStatus{Hard: quota.Spec.Hard, Used: corev1.ResourceList{corev1.ResourceSecrets: resource.MustParse(used)}}
		w.must(admin.Status().Update(w.ctx, quota))
		w.await("the quota", func() bool {
			return (admin.Create(w.ctx, &corev1.Secret{ObjectMeta: w.meta("probe")}, client.DryRunAll) == nil) == room
		})
	}
	setUsed("3", false)
	setUsed("2", true)

	w.operate("", "undelete dmd/pool", cli.ExitFailed, "left as it is", "exceeded quota")
	equal(w, "the Secret", get[corev1.Secret](w, accountName).UID, secret.UID)
	equal(w, "the copy", find[corev1.Secret](w, "drover-undelete-"+string(secret.UID)) == nil, true)
}
