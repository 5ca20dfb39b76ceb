package lab

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"drover.dev/drover/deploy"
	"drover.dev/drover/internal/runtime/apiserver"
	"drover.dev/drover/test/lab/loopback"
)

const startTimeout = 3 * time.Minute

// criticalPodsNeedAQuota is how GKE keeps tenants from using the priority of the cluster's own pods.
const criticalPodsNeedAQuota = `apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
  - name: ResourceQuota
    configuration:
      apiVersion: apiserver.config.k8s.io/v1
      kind: ResourceQuotaConfiguration
      limitedResources:
        - resource: pods
          matchScopes: [{scopeName: PriorityClass, operator: In, values: [system-cluster-critical]}]
`

// Options say what kind of control plane to start.
type Options struct {
	// Address is where the API server listens. Unset, it is a loopback address of the lab's own.
	Address net.IP
	// Workload installs only what Drover needs in a workload cluster, and no controller manager.
	Workload bool
	// Bare installs nothing, and runs no controller manager.
	Bare bool
	// RealNodes adds what real kubelets need: the scheduler and the node lifecycle controller.
	RealNodes bool
	// CRDs are other projects' kinds. The garbage collector learns of a later kind only after up to 30 s, and
	// while it does, it can take a delete that orphans for one that cascades.
	CRDs []byte
}

// ControlPlane is a real etcd, API server and controller manager.
type ControlPlane struct {
	Programs Programs
	// Dir holds its data, its logs and the administrator's Kubeconfig.
	Dir, Kubeconfig string
	// Admin and Client may do anything.
	Admin  *rest.Config
	Client kubernetes.Interface

	server *apiserver.Server
	etcd   *clientv3.Client
}

// Start starts a control plane that kubeadm could join, with Drover's CRDs and RBAC installed.
func Start(ctx context.Context, options Options) (_ *ControlPlane, err error) {
	c := &ControlPlane{}
	var extra []string
	if options.RealNodes {
		extra = []string{"kube-scheduler"}
	}
	if c.Programs, err = FindPrograms(ctx, extra...); err != nil {
		return nil, err
	}
	if c.Dir, err = os.MkdirTemp("", "drover-lab-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			c.Stop()
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if err := c.startAPIServer(ctx, options); err != nil {
		return nil, err
	}
	if options.Bare {
		return c, nil
	}
	if err := c.install(ctx, options); err != nil {
		return nil, err
	}
	// Last, so that the garbage collector knows every kind from its start.
	return c, c.startControllers(options)
}

func (c *ControlPlane) path(name string) string { return filepath.Join(c.Dir, name) }

func (c *ControlPlane) startAPIServer(ctx context.Context, options Options) (err error) {
	// On an address of its own, the port is free, and cannot be lost to another process.
	address := options.Address
	if address == nil {
		address = loopback.Host()
	}
	arguments := []string{
		"--client-ca-file=" + c.path("ca.crt"), "--enable-bootstrap-token-auth", "--authorization-mode=Node,RBAC",
		"--enable-admission-plugins=NodeRestriction,OwnerReferencesPermissionEnforcement", "--admission-control-config-file=" + c.path("admission.yaml"),
	}
	if !options.RealNodes {
		// Nothing would take the not-ready taint off again, or make each namespace's account in time.
		arguments = append(arguments, "--disable-admission-plugins=TaintNodesByCondition,ServiceAccount")
	} else {
		// As kubeadm sets it up, for logs and exec.
		arguments = append(arguments, "--kubelet-preferred-address-types=InternalIP,ExternalIP,Hostname",
			"--kubelet-client-certificate="+c.path("server.crt"), "--kubelet-client-key="+c.path("server.key"))
	}
	if err := os.WriteFile(c.path("admission.yaml"), []byte(criticalPodsNeedAQuota), 0o600); err != nil {
		return err
	}
	c.server, err = apiserver.Start(ctx, apiserver.Options{
		Dir: c.Dir, Programs: c.Programs, Address: address, Port: 16443, Arguments: arguments, EtcdArguments: []string{"--unsafe-no-fsync"},
		// Memory is cheaper than processor time, which the lab shares with what it tests.
		Environment: []string{"GOGC=400"},
	})
	if err != nil {
		return err
	}
	c.Admin, c.Kubeconfig = c.server.Admin, c.path(apiserver.KubeconfigFile)
	if c.etcd, err = c.connectToEtcd(); err != nil {
		return err
	}
	c.Client, err = kubernetes.NewForConfig(c.Admin)
	return err
}

func (c *ControlPlane) install(ctx context.Context, options Options) error {
	var manifests bytes.Buffer
	// First, so that they are served once Drover's are.
	fmt.Fprintf(&manifests, "%s\n---\n", options.CRDs)
	write := deploy.WriteAll
	if options.Workload {
		write = deploy.WriteWorkload
	}
	if err := errors.Join(
		write(&manifests, deploy.Settings{Namespace: deploy.DefaultNamespace, Image: deploy.DefaultImage}),
		writeJoinPrerequisites(&manifests, c.Admin),
	); err != nil {
		return err
	}
	if _, err := c.Kubectl(ctx, manifests.Bytes(), "apply", "--server-side", "-f", "-"); err != nil || options.Workload {
		return err
	}
	// kubectl has cached a discovery without them, and does not look again for a category such as "drover".
	return errors.Join(c.server.AwaitCRDs(ctx), os.RemoveAll(c.path("kubectl")))
}

func (c *ControlPlane) startControllers(options Options) error {
	if options.Workload {
		return nil
	}
	common := []string{"--kubeconfig=" + c.Kubeconfig, "--leader-elect=false", "--secure-port=0"}
	// Without real kubelets there are no heartbeats to judge and no pods to run.
	controllers := "garbagecollector,namespace,bootstrapsigner,tokencleaner,csrsigning,csrapproving"
	if options.RealNodes {
		controllers = "*,bootstrapsigner,tokencleaner"
		if err := c.server.Run("kube-scheduler", common...); err != nil {
			return err
		}
	}
	return c.server.Run("kube-controller-manager", append(common, "--controllers="+controllers, "--kube-api-qps=200", "--kube-api-burst=400",
		"--root-ca-file="+c.path("ca.crt"), "--service-account-private-key-file="+c.path("accounts.key"),
		"--cluster-signing-cert-file="+c.path("ca.crt"), "--cluster-signing-key-file="+c.path("ca.key"))...)
}

// APIServer returns the API server's process.
func (c *ControlPlane) APIServer() *Process { return c.server.Process() }

// Stop ends every process and removes the data.
func (c *ControlPlane) Stop() {
	if c.etcd != nil {
		_ = c.etcd.Close() // It has only read.
	}
	if c.server != nil {
		c.server.Stop()
	}
	_ = os.RemoveAll(c.Dir) // It is a temporary folder.
}

// Kubectl runs kubectl as the administrator, and returns its output.
func (c *ControlPlane) Kubectl(ctx context.Context, input []byte, arguments ...string) (string, error) {
	command := exec.CommandContext(ctx, c.Programs["kubectl"], append([]string{"--kubeconfig", c.Kubeconfig, "--cache-dir", c.path("kubectl")}, arguments...)...)
	command.Stdin = bytes.NewReader(input)
	output, err := command.CombinedOutput()
	if err != nil {
		return string(output), fmt.Errorf("kubectl %v: %w: %s", arguments, err, output)
	}
	return string(output), nil
}

// AsDrover returns credentials with no more than the permissions that drover install gives.
func (c *ControlPlane) AsDrover(ctx context.Context) (*rest.Config, error) {
	const week = 7 * 24 * 60 * 60
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(week))}}
	granted, err := c.Client.CoreV1().ServiceAccounts(deploy.DefaultNamespace).CreateToken(ctx, "drover", request, metav1.CreateOptions{})
	if err != nil {
		return nil, fmt.Errorf("getting Drover's token: %w", err)
	}
	config := rest.CopyConfig(c.Admin)
	config.BearerToken = granted.Status.Token
	return config, nil
}

// Kubeconfig spells a configuration with a token as a kubeconfig.
func Kubeconfig(config *rest.Config) []byte { return apiserver.Kubeconfig(config) }
