//go:build e2e

package libvirt

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/test/lab"
)

const (
	oddText = "it's \"quoted\" $(reboot) `reboot` ${HOME} %h \\n \\\n\tünï 世界 🐑\u2028\u0085 "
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

// bootstrap returns the lines that a template needs for a host without the internet, and all that could trip a join.
func bootstrap(t *testing.T) string {
	t.Helper()
	encoded, err := json.Marshal(v1.Bootstrap{Kubeadm: &v1.KubeadmBootstrap{
		PackageMirror:    v1.PackageMirror{Kubernetes: "http://" + mirrorHost + "/k8s"},
		Proxy:            &v1.Proxy{URL: "http://" + hostAddress + ":" + proxyPort},
		KubeletExtraArgs: v1.Texts{"rotate-server-certificates": "true", "max-pods": "42", "volume-plugin-dir": oddFlag},
		Files:            []v1.File{{Path: oddFile, Content: oddText + "\r\n\x00\ufffe"}},
		PreJoinCommands:  []string{sabotage},
		PostJoinCommands: []string{
			`echo "file: $(sha256sum </var/lib/kubelet/it*)"`,
			`echo "flag: $(grep -z ^--volume-plugin-dir= /proc/$(systemctl show -P MainPID kubelet)/cmdline | sha256sum)"`,
			`cloud-init schema --config-file /var/lib/cloud/instance/user-data.txt && echo "schema: valid"`,
			// The guest will lose its power.
			"sync",
		},
	}})
	must(t, err)
	// YAML takes these two only as escapes.
	text := strings.NewReplacer("\u0085", `\u0085`, "\ufffe", `\ufffe`).Replace(string(encoded))
	return "      nodeLabels: {tier: 'no', node-role.kubernetes.io/worker: ''}\n      bootstrap: " + text + "\n"
}

// checkJoin holds the first Machine's guest and Node to the template.
func (w *world) checkJoin(machine *v1.Machine) *corev1.Node {
	t := w.T
	await(t, "the commands after the join have run", func() bool { return strings.Contains(w.console(machine), " finished at ") })
	for _, want := range []string{
		fmt.Sprintf("file: %x", sha256.Sum256([]byte(oddText+"\r\n\x00\ufffe"))),
		fmt.Sprintf("flag: %x", sha256.Sum256([]byte("--volume-plugin-dir="+oddFlag+"\x00"))),
		"drover: failed at kubeadm join: ", " (trying again)", "schema: valid", "drover: joined",
	} {
		if !strings.Contains(w.console(machine), want) {
			t.Errorf("the console lacks %q", want)
		}
	}
	node, cluster := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: machine.Name}}, &v1.WorkloadCluster{ObjectMeta: named("home")}
	w.get(node, cluster, machine)
	_, hasRole := node.Labels["node-role.kubernetes.io/worker"]
	for what, holds := range map[string]bool{
		"two packages came through the proxy": w.fetched.Load() == 2,
		"the kubelet has the pinned version":  strings.HasPrefix(node.Status.NodeInfo.KubeletVersion, "v"+lab.KubernetesVersion),
		"the kubelet has its arguments":       node.Status.Capacity.Pods().Value() == 42,
		"the Node has its labels":             node.Labels["tier"] == "no" && hasRole,
		"the Node has its provider id":        node.Spec.ProviderID == "libvirt://host-1/"+domainOf(machine),
		"the Node has its type's CPU":         node.Status.Capacity.Cpu().Value() == 1,
		"the disk has grown past the image":   node.Status.Capacity.StorageEphemeral().Value() > 5<<30,
		"the token is revoked":                machine.Status.TokenExpires == nil,
		"the cluster is Joinable":             model.Condition(cluster.Status.Conditions, v1.ConditionJoinable).IsTrue(),
	} {
		if !holds {
			t.Errorf("it is not true that %s", what)
		}
	}

	authority := x509.NewCertPool()
	authority.AppendCertsFromPEM(w.plane.Admin.CAData)
	await(t, "the kubelet serves a certificate from the cluster's CA, at the Machine's address", func() bool {
		if w.get(machine); len(machine.Status.Addresses) == 0 {
			return false
		}
		connection, err := (&tls.Dialer{Config: &tls.Config{RootCAs: authority}}).DialContext(t.Context(), "tcp", machine.Status.Addresses[0].Address+":10250")
		return err == nil && connection.Close() == nil
	})
	return node
}

// runPod returns once the pod's logs and an exec in it have worked.
func (w *world) runPod(node *corev1.Node) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "app"}}
	pod.Spec.Containers = []corev1.Container{{Name: "app", Image: pauseImage(w.T, node), ImagePullPolicy: corev1.PullNever, Args: []string{"logged"}}}
	must(w.T, w.admin.Create(w.Context(), pod))
	await(w.T, "a pod runs", func() bool {
		w.get(pod)
		return pod.Status.Phase == corev1.PodRunning
	})
	await(w.T, "its log can be read", func() bool { return w.kubectl("", "--namespace=default", "logs", "app") == "logged\n" })
	if said := w.kubectl("", "--namespace=default", "exec", "app", "--", "/pause", "executed"); said != "executed\n" {
		w.Errorf("the exec said %q", said)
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
