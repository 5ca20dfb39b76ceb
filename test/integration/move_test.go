package integration

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/test/lab"
)

// These are the commands of docs/restore.md. A second namespace, with a controller of its own, stands for the
// second management cluster.
func TestMoveToAnotherManagementCluster(t *testing.T) {
	w := newWorld(t)
	w.start()
	w.createAccount(simcore.Token)
	w.createRemoteCluster(clusterName, lab.Kubeconfig(shipped))
	w.createPool(2)
	w.awaitReady(2)
	names, source, target := w.machineNames(), w.namespace, w.namespace+"-moved"

	w.stop()
	saved := w.kubectl("", "get", "secrets,drover", "--output=yaml")
	portable := w.kubectl(saved, "patch", "--local", "--filename=-", "--output=json", "--type=merge",
		"--patch", fmt.Sprintf(`{"metadata": {"ownerReferences": null, "namespace": %q}}`, target))
	w.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: target}})
	w.namespace = target
	w.start()
	w.kubectl(portable, "create", "--filename=-")
	w.awaitReady(2)

	w.namespace = source
	w.kubectl(saved, "patch", "--filename=-", "--type=merge", "--patch", `{"metadata": {"finalizers": null}}`)
	w.kubectl(saved, "delete", "--filename=-", "--ignore-not-found", "--wait=false")
	equal(w, "objects left at the source", len(w.backup()), 0)

	w.namespace = target
	w.nextListing()
	sameNames(w, "Machines", w.machineNames(), names)
	equal(w, "creates and deletes", w.cloud.Calls(simcore.OpCreate, simcore.OpDelete), 2)
	w.deletePool()
}

func TestStartWithoutAnAPIServerOrWithAnEmptyOneDeletesNothing(t *testing.T) {
	w := newWorld(t)
	owner := cloud.Owner{Cluster: w.random.ID(), Machine: w.random.ID(), Attempt: w.random.ID()}
	w.cloud.Plant(simcore.Server{ID: w.cloud.NewUUID(), Account: simcore.Token, Name: "live", Owner: owner, Tags: owner.FlatTags(nil)})
	w.createAccount(simcore.Token)
	edit(w, accountName, func(a *v1.CloudAccount) {
		a.Spec.Orphans = v1.OrphanPolicy{Policy: v1.OrphanDelete, GracePeriod: "1s"}
	})

	var tries atomic.Int64
	w.proxy().Set(lab.Tap{Before: func(*http.Request, []byte) bool {
		tries.Add(1)
		return false
	}})
	down := w.startBinary()
	w.await("Drover to find the API server down", func() bool { return tries.Load() > 0 })
	select {
	case <-down.Ended():
	case <-time.After(3 * time.Second):
		down.Kill()
	}
	equal(w, "cloud calls while the API server is down", w.cloud.Calls(), 0)

	// The account is all that the API server has: without it, there would be no way to the cloud at all.
	w.config = shipped
	w.start()
	w.await("the server to be reported", func() bool { return get[v1.CloudAccount](w, accountName).Status.OrphanCount == 1 })
	w.advance(2*time.Hour, time.Hour)
	// A cluster that is made anew from its manifest has another id.
	w.createLocalCluster()
	w.await("the new cluster", func() bool { return model.Stamped(get[v1.WorkloadCluster](w, clusterName)) })
	w.advance(2*time.Hour, time.Hour)
	equal(w, "deletes", w.cloud.Calls(simcore.OpDelete), 0)
}
