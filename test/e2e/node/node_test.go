//go:build e2e

package node

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/deploy"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/cloud/vultr/vultrsim"
	"drover.dev/drover/internal/controller"
	"drover.dev/drover/internal/kube"
	"drover.dev/drover/internal/lab"
	"drover.dev/drover/internal/random"
)

const (
	// patience allows for emulation on a busy host.
	patience = 15 * time.Minute
	oddText  = "it's \"quoted\" $(reboot) `reboot` ${HOME} %h \\n \\\n\tünï 世界 🐑\u2028\u0085 "
	// oddFile is in a folder that kubeadm reset empties.
	oddFile = "/var/lib/kubelet/it's $(odd) ü"
	oddFlag = "/var/lib/plugins/" + oddText
	// sabotage makes the first join find a file that fails every join until a reset.
	sabotage = `cat >/usr/local/bin/kubeadm <<'END'
#!/bin/sh
rm /usr/local/bin/kubeadm
touch /etc/kubernetes/kubelet.conf
exec /usr/bin/kubeadm "$@"
END
chmod +x /usr/local/bin/kubeadm`
)

func pool() *v1.MachineDeployment {
	spec := v1.MachineTemplateSpec{}
	spec.AccountName, spec.Version = "cloud", "v"+lab.KubernetesVersion
	spec.Instance = v1.Instance{Types: []string{"vc2-2c-4gb"}, Zones: []string{"ewr"}, Image: "2284"}
	spec.NodeLabels = v1.Labels{"tier": "no", "node-role.kubernetes.io/worker": ""}
	spec.Bootstrap = &v1.Bootstrap{Kubeadm: &v1.KubeadmBootstrap{
		PackageMirror:    v1.PackageMirror{Kubernetes: "http://" + mirrorHost + "/k8s"},
		Proxy:            &v1.Proxy{URL: "http://" + hostAddress + ":" + proxyPort},
		KubeletExtraArgs: v1.Texts{"rotate-server-certificates": "true", "max-pods": "42", "volume-plugin-dir": oddFlag},
		Files:            []v1.File{{Path: oddFile, Content: oddText + "\r\n\x00\ufffe"}},
		PreJoinCommands:  []string{sabotage},
		PostJoinCommands: []string{
			`echo "file: $(sha256sum </var/lib/kubelet/it*)"`,
			`echo "flag: $(grep -z ^--volume-plugin-dir= /proc/$(systemctl show -P MainPID kubelet)/cmdline | sha256sum)"`,
			`cloud-init schema --config-file /var/lib/cloud/instance/user-data.txt && echo "schema: valid"`,
		},
	}}
	pool := &v1.MachineDeployment{ObjectMeta: named("pool")}
	pool.Spec.PoolSpec = v1.PoolSpec{ClusterName: "home", Replicas: new(int32(1)), Template: v1.MachineTemplate{Spec: spec}}
	return pool
}

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: deploy.DefaultNamespace, Name: name}
}

func TestARealKubeletJoinsAndLeaves(t *testing.T) {
	ctx, began, image := t.Context(), time.Now(), os.Getenv(imageVariable)
	await := func(what string, holds func() bool) {
		t.Helper()
		for deadline := time.Now().Add(patience); !holds(); time.Sleep(time.Second) {
			if time.Now().After(deadline) {
				t.Fatalf("timed out waiting until %s", what)
			}
		}
		t.Logf("%3.0f s: %s", time.Since(began).Seconds(), what)
	}
	makeNetwork(t)
	fetched := servePackages(t, filepath.Join(image, "repository"))
	plane, err := lab.Start(ctx, lab.Options{Address: net.ParseIP(hostAddress), RealNodes: true})
	must(t, err)
	t.Cleanup(plane.Stop)
	// Drover runs beside the lab. Its own pods would only slow the guest down.
	_, err = plane.Kubectl(ctx, nil, "--namespace", deploy.DefaultNamespace, "delete", "deployment", "drover")
	must(t, err)
	admin, err := client.New(plane.Admin, client.Options{Scheme: controller.Scheme()})
	must(t, err)
	cloud := simcore.New(clock.RealClock{}, random.New())
	api := httptest.NewServer(vultrsim.New(cloud))
	t.Cleanup(api.Close)

	shipped, err := plane.AsDrover(ctx)
	must(t, err)
	drover, err := lab.StartDrover(os.Getenv(binaryVariable), t.TempDir(), shipped)
	must(t, err)
	t.Cleanup(func() {
		drover.Kill()
		if t.Failed() {
			state, _ := plane.Kubectl(context.Background(), nil, "get", "drover,nodes,pods,csr,events", "--all-namespaces")
			t.Logf("%s\n%s", state, drover.Tail())
		}
	})
	cluster := &v1.WorkloadCluster{ObjectMeta: named("home"), Spec: v1.WorkloadClusterSpec{KubeconfigSecretRef: &v1.SecretRef{Name: "home"}}}
	for _, object := range []client.Object{
		&corev1.Secret{ObjectMeta: named("cloud"), StringData: map[string]string{"token": simcore.Token}},
		&corev1.Secret{ObjectMeta: named("home"), Data: map[string][]byte{"value": lab.Kubeconfig(shipped)}},
		&v1.CloudAccount{ObjectMeta: named("cloud"), Spec: v1.CloudAccountSpec{Provider: v1.ProviderVultr, SecretRef: &v1.SecretRef{Name: "cloud"}, Endpoint: api.URL}},
		cluster, pool(),
	} {
		must(t, admin.Create(ctx, object))
	}

	await("the server is created", func() bool { return len(cloud.Created()) > 0 })
	server := cloud.Created()[0]
	guest := boot(t, image, cloud, server)
	machine := &v1.Machine{ObjectMeta: named(server.Name)}
	await("the Machine is Ready", func() bool {
		if guest.off() || strings.Contains(guest.console(), "Failed to run module scripts-user") {
			t.Fatal("the guest gave up")
		}
		must(t, admin.Get(ctx, kube.KeyOf(machine), machine))
		return kube.Condition(machine.Status.Conditions, v1.ConditionReady).IsTrue()
	})
	await("the commands after the join have run", func() bool { return strings.Contains(guest.console(), " finished at ") })
	for _, want := range []string{
		fmt.Sprintf("file: %x", sha256.Sum256([]byte(oddText+"\r\n\x00\ufffe"))),
		fmt.Sprintf("flag: %x", sha256.Sum256([]byte("--volume-plugin-dir="+oddFlag+"\x00"))),
		"drover: join failed; trying again", "schema: valid", "drover: joined",
	} {
		if !strings.Contains(guest.console(), want) {
			t.Errorf("the console lacks %q", want)
		}
	}
	node := &corev1.Node{}
	must(t, admin.Get(ctx, kube.Key{Name: server.Name}, node))
	must(t, admin.Get(ctx, kube.KeyOf(cluster), cluster))
	_, hasRole := node.Labels["node-role.kubernetes.io/worker"]
	for what, holds := range map[string]bool{
		"two packages came through the proxy": fetched.Load() == 2,
		"the kubelet has the pinned version":  strings.HasPrefix(node.Status.NodeInfo.KubeletVersion, "v"+lab.KubernetesVersion),
		"the kubelet has its arguments":       node.Status.Capacity.Pods().Value() == 42,
		"the Node has its labels":             node.Labels["tier"] == "no" && hasRole,
		"the Node has its provider id":        node.Spec.ProviderID == server.ProviderID,
		"the token is revoked":                machine.Status.TokenExpires == nil,
		"the cluster is Joinable":             kube.Condition(cluster.Status.Conditions, v1.ConditionJoinable).IsTrue(),
	} {
		if !holds {
			t.Errorf("it is not true that %s", what)
		}
	}

	authority := x509.NewCertPool()
	authority.AppendCertsFromPEM(plane.Admin.CAData)
	await("the kubelet serves a certificate from the cluster's CA", func() bool {
		connection, err := (&tls.Dialer{Config: &tls.Config{RootCAs: authority}}).DialContext(ctx, "tcp", server.Address+":10250")
		return err == nil && connection.Close() == nil
	})

	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "app"}}
	pod.Spec.Containers = []corev1.Container{{Name: "app", Image: pauseImage(t, node), ImagePullPolicy: corev1.PullNever}}
	must(t, admin.Create(ctx, pod))
	await("a pod runs", func() bool {
		must(t, admin.Get(ctx, kube.KeyOf(pod), pod))
		return pod.Status.Phase == corev1.PodRunning
	})

	gone := func(object client.Object) bool {
		err := admin.Get(ctx, kube.KeyOf(object), object)
		return err != nil && client.IgnoreNotFound(err) == nil
	}
	var drainedFirst atomic.Bool
	cloud.Set(func(d *simcore.Dials) {
		d.Intercept = func(call simcore.Call) simcore.Fault {
			if call.Op == simcore.OpDelete && call.Number == 1 {
				drainedFirst.Store(gone(pod))
			}
			return simcore.NoFault
		}
	})
	_, err = plane.Kubectl(ctx, nil, "--namespace", deploy.DefaultNamespace, "scale", "dmd/pool", "--replicas=0")
	must(t, err)
	await("the Machine, the Node and the guest are gone", func() bool { return gone(machine) && gone(node) && guest.off() })
	if !drainedFirst.Load() || len(cloud.Created()) != 1 {
		t.Errorf("the pod was gone before the server: %t; servers created: %d, want 1", drainedFirst.Load(), len(cloud.Created()))
	}
}

func pauseImage(t *testing.T, node *corev1.Node) string {
	t.Helper()
	for _, image := range node.Status.Images {
		for _, name := range image.Names {
			if strings.Contains(name, "/pause:") {
				return name
			}
		}
	}
	t.Fatalf("the Node has no pause image, only %v", node.Status.Images)
	return ""
}
