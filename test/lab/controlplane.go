package lab

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"drover.dev/drover/deploy"
	"drover.dev/drover/internal/runtime/random"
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
	// RealNodes adds what real kubelets need: the scheduler and the node lifecycle controller.
	RealNodes bool
}

// ControlPlane is a real etcd, API server and controller manager.
type ControlPlane struct {
	Programs Programs
	// Dir holds its data, its logs and the administrator's Kubeconfig.
	Dir, Kubeconfig string
	// Admin and Client may do anything.
	Admin  *rest.Config
	Client kubernetes.Interface

	processes []*Process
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
	if err := c.install(ctx, options); err != nil {
		return nil, err
	}
	// Last, so that the garbage collector knows Drover's kinds from its start.
	return c, c.startControllers(options)
}

func (c *ControlPlane) path(name string) string { return filepath.Join(c.Dir, name) }

func (c *ControlPlane) run(name string, arguments ...string) error {
	// Memory is cheaper than processor time, which the lab shares with what it tests.
	process, err := StartProcess(c.path(name+".log"), "env", append([]string{"GOGC=400", c.Programs[name]}, arguments...)...)
	if err == nil {
		c.processes = append(c.processes, process)
	}
	return err
}

func (c *ControlPlane) startAPIServer(ctx context.Context, options Options) error {
	// On an address of its own, the usual ports are free, and cannot be lost to another process.
	own := loopback.Host()
	address := options.Address
	if address == nil {
		address = own
	}
	ca, err := writePKI(c.Dir, address)
	if err != nil {
		return fmt.Errorf("making certificates: %w", err)
	}
	const port = 16443
	c.Admin = &rest.Config{
		Host: "https://" + net.JoinHostPort(address.String(), strconv.Itoa(port)), BearerToken: random.New().ID(),
		TLSClientConfig: rest.TLSClientConfig{CAData: ca}, QPS: -1,
	}
	c.Kubeconfig = c.path("admin.kubeconfig")
	if c.Client, err = kubernetes.NewForConfig(c.Admin); err != nil {
		return err
	}
	etcd, peer := fmt.Sprintf("http://%s:12379", own), fmt.Sprintf("http://%s:12380", own)
	arguments := []string{
		"--etcd-servers=" + etcd, "--bind-address=" + address.String(), "--advertise-address=" + address.String(), "--secure-port=" + strconv.Itoa(port),
		"--enable-priority-and-fairness=false", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/16",
		"--tls-cert-file=" + c.path("server.crt"), "--tls-private-key-file=" + c.path("server.key"), "--client-ca-file=" + c.path("ca.crt"),
		"--token-auth-file=" + c.path("tokens.csv"), "--enable-bootstrap-token-auth", "--authorization-mode=Node,RBAC",
		"--service-account-issuer=https://lab.invalid", "--service-account-key-file=" + c.path("accounts.key"),
		"--service-account-signing-key-file=" + c.path("accounts.key"),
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
	if err := errors.Join(
		os.WriteFile(c.path("tokens.csv"), []byte(c.Admin.BearerToken+",admin,admin,system:masters\n"), 0o600),
		os.WriteFile(c.path("admission.yaml"), []byte(criticalPodsNeedAQuota), 0o600),
		os.WriteFile(c.Kubeconfig, Kubeconfig(c.Admin), 0o600),
		c.run("etcd", "--data-dir="+c.path("etcd"), "--unsafe-no-fsync", "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
			"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer),
		c.run("kube-apiserver", arguments...),
	); err != nil {
		return err
	}
	return c.await(ctx, "the API server", func(ctx context.Context) error {
		return c.Client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	})
}

// await waits until check passes, and gives up at once if one of the programs has ended.
func (c *ControlPlane) await(ctx context.Context, what string, check func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		for _, process := range c.processes {
			select {
			case <-process.Ended():
				return false, fmt.Errorf("%s ends with:\n%s", filepath.Base(process.Log), process.Tail())
			default:
			}
		}
		last = check(ctx)
		return last == nil, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for %s: %w", what, errors.Join(err, last))
	}
	return nil
}

func (c *ControlPlane) install(ctx context.Context, options Options) error {
	var manifests bytes.Buffer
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
	return c.awaitCRDs()
}

func (c *ControlPlane) awaitCRDs() error {
	var text bytes.Buffer
	err := deploy.WriteCRDs(&text)
	var crds []*apiextensionsv1.CustomResourceDefinition
	for decoder := utilyaml.NewYAMLToJSONDecoder(&text); err == nil; {
		crd := &apiextensionsv1.CustomResourceDefinition{}
		if err = decoder.Decode(crd); crd.Name != "" {
			crds = append(crds, crd)
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	return envtest.WaitForCRDs(c.Admin, crds, envtest.CRDInstallOptions{MaxTime: startTimeout, PollInterval: 100 * time.Millisecond})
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
		if err := c.run("kube-scheduler", common...); err != nil {
			return err
		}
	}
	return c.run("kube-controller-manager", append(common, "--controllers="+controllers, "--kube-api-qps=200", "--kube-api-burst=400",
		"--root-ca-file="+c.path("ca.crt"), "--service-account-private-key-file="+c.path("accounts.key"),
		"--cluster-signing-cert-file="+c.path("ca.crt"), "--cluster-signing-key-file="+c.path("ca.key"))...)
}

// APIServer returns the API server's process.
func (c *ControlPlane) APIServer() *Process { return c.processes[1] }

// Stop ends every process and removes the data.
func (c *ControlPlane) Stop() {
	for _, process := range slices.Backward(c.processes) {
		process.Kill()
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
func Kubeconfig(config *rest.Config) []byte {
	// It fails only on types that the scheme lacks.
	encoded, _ := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"lab": {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"lab": {Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{"lab": {Cluster: "lab", AuthInfo: "lab", Namespace: deploy.DefaultNamespace}},
		CurrentContext: "lab",
	})
	return encoded
}
