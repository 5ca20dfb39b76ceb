//go:build e2e

package cluster

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"
	corev1 "k8s.io/api/core/v1"

	"drover.dev/drover/internal/model/bootstrap"
	"drover.dev/drover/test/lab/nodes"
)

const mirrorPassword = `it's "odd" \ $(ü)`

// serveMirror returns the URL of a registry that has the image team/app:1, and asks for a password.
func serveMirror(t *testing.T) string {
	t.Helper()
	images := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	open := httptest.NewServer(images)
	defer open.Close()
	layer, err := random.Layer(16, types.DockerLayer)
	must(t, err)
	image, err := mutate.AppendLayers(empty.Image, layer)
	must(t, err)
	reference, err := name.ParseReference(open.Listener.Addr().String() + "/team/app:1")
	must(t, err)
	must(t, remote.Write(reference, image))

	listener, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", nodes.Gateway+":0")
	must(t, err)
	mirror := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "me" || password != mirrorPassword {
			w.Header().Set("WWW-Authenticate", `Basic realm="mirror"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		images.ServeHTTP(w, r)
	})}
	go func() { _ = mirror.Serve(listener) }()
	t.Cleanup(func() { _ = mirror.Close() })
	return "http://" + listener.Addr().String()
}

func TestTheBootstrapsSettingsReachARealNode(t *testing.T) {
	t.Parallel()
	w := newWorld(t, hetzner)
	must(t, admin.Create(t.Context(), &corev1.Secret{ObjectMeta: w.named("private"), Data: map[string][]byte{
		"username": []byte("me"), "password": []byte(mirrorPassword + "\n"), "key": {0xff, 0, 'a'},
	}}))
	server := w.upWith(fmt.Sprintf(`{bootstrap: {kubeadm: {kubeletConfiguration: {maxPods: 42}, containerdVersion: "1.6",
  files: [{path: /etc/key, contentFrom: {secretRef: {name: private}, key: key}}],
  registryMirrors: [{registry: origin.invalid, url: %q, secretRef: {name: private}}]}}}`, serveMirror(t)))
	w.awaitReady(1)
	equal(t, "pods that fit", node(t, server.Name).Status.Capacity.Pods().Value(), 42)
	equal(t, "the file", shell(t, w.fleet.Server(server.ID), "stat -c %a /etc/key; od -An -tx1 /etc/key"), "600\n ff 00 61")

	// Only the mirror has the image. It holds no program, so the pull is all that can work.
	pod := &corev1.Pod{ObjectMeta: w.named("mirrored"), Spec: corev1.PodSpec{
		NodeName: server.Name, Containers: []corev1.Container{{Name: "app", Image: "origin.invalid/team/app:1", Command: []string{"/none"}}},
	}}
	await(t, "the pod to be admitted", func() bool { return admin.Create(t.Context(), pod) == nil })
	await(t, "the image to be pulled", func() bool {
		return w.kubectl("", "get", "events", "--field-selector=reason=Pulled,involvedObject.name=mirrored", "--output=name") != ""
	})
	equal(t, "the password is on the console", strings.Contains(w.cloud.Live()[0].Console, "odd"), false)
}

func TestAFailingBootstrapNamesItsStepOnTheConsole(t *testing.T) {
	t.Parallel()
	w := newWorld(t, hetzner)
	w.edit("replicas: 3", "replicas: 0")
	w.apply()
	w.patchPool("{bootstrap: {kubeadm: {nodeIP: 192.0.2.0/24}}}")
	w.kubectl("", "scale", "dmd/pool", "--replicas=1")
	await(t, "a failure", func() bool { return len(w.cloud.Live()) == 1 && bootstrap.Failure(w.cloud.Live()[0].Console) != "" })
	equal(t, "the failure", bootstrap.Failure(w.cloud.Live()[0].Console), "failed at nodeIP: the server has no address in 192.0.2.0/24 (trying again)")
}
