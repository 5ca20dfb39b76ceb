package lab

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/runtime/kube"
)

// CloudController stands in for the node controller of a cloud's controller manager, for simulated and real
// kubelets alike. It deletes no Node, so that one which Drover leaves behind shows.
type CloudController struct {
	Provider v1.Provider
	Cloud    *simcore.Cloud
	Client   kubernetes.Interface
}

// Run initialises Nodes until ctx ends.
func (c *CloudController) Run(ctx context.Context) {
	for kube.Wait(ctx, c.Cloud.Clock, 500*time.Millisecond, nil) {
		_ = c.Step(ctx) // The next step tries again.
	}
}

// Step initialises each Node that has the taint and whose server it finds.
func (c *CloudController) Step(ctx context.Context) error {
	nodes, err := c.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	rules, servers := rulesOf(c.Provider), c.Cloud.Live()
	for _, node := range nodes.Items {
		if !slices.ContainsFunc(node.Spec.Taints, uninitialized) {
			continue
		}
		matching := slices.DeleteFunc(slices.Clone(servers), func(server simcore.Server) bool { return !rules.finds(&node, server) })
		if len(matching) != 1 {
			continue
		}
		found, accepted := rules.describe(matching[0])
		if accepted && found.prefer(node.Annotations[AnnotationProvidedIP]) {
			if err := c.initialize(ctx, &node, matching[0], found); err != nil {
				return err
			}
		}
	}
	return nil
}

func uninitialized(taint corev1.Taint) bool { return taint.Key == TaintUninitialized }

func (r cloudRules) finds(node *corev1.Node, server simcore.Server) bool {
	switch {
	case r.visible != nil && !r.visible(node, server):
		return false
	case node.Spec.ProviderID != "":
		return node.Spec.ProviderID == server.ProviderID
	default:
		return r.named(node.Name, server)
	}
}

// prefer puts the kubelet's node-ip first, in place of the others of its type. It is false if the cloud does not
// know that address, and the Node then stays uninitialised.
func (i *instance) prefer(nodeIP string) bool {
	if nodeIP == "" || i.addresses == nil {
		return true
	}
	chosen := slices.DeleteFunc(slices.Clone(i.addresses), func(a corev1.NodeAddress) bool { return a.Address != nodeIP })
	i.addresses = slices.Concat(chosen, slices.DeleteFunc(i.addresses, func(other corev1.NodeAddress) bool {
		return slices.ContainsFunc(chosen, func(a corev1.NodeAddress) bool { return a.Type == other.Type })
	}))
	return len(chosen) > 0
}

// initialize takes the taint off before it sets the addresses, as the real ones do.
func (c *CloudController) initialize(ctx context.Context, node *corev1.Node, server simcore.Server, found instance) error {
	node.Spec.ProviderID, node.Spec.Taints = server.ProviderID, slices.DeleteFunc(node.Spec.Taints, uninitialized)
	for key, value := range map[string]string{
		corev1.LabelInstanceTypeStable: server.Type, corev1.LabelTopologyZone: found.zone, corev1.LabelTopologyRegion: found.region,
	} {
		if value != "" {
			metav1.SetMetaDataLabel(&node.ObjectMeta, key, value)
		}
	}
	nodes := c.Client.CoreV1().Nodes()
	if _, err := nodes.Update(ctx, node, metav1.UpdateOptions{}); err != nil || found.addresses == nil {
		return err
	}
	isHostname := func(a corev1.NodeAddress) bool { return a.Type == corev1.NodeHostName }
	if i := slices.IndexFunc(node.Status.Addresses, isHostname); i >= 0 && !slices.ContainsFunc(found.addresses, isHostname) {
		found.addresses = append(found.addresses, node.Status.Addresses[i])
	}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		latest, err := nodes.Get(ctx, node.Name, metav1.GetOptions{})
		if err == nil {
			latest.Status.Addresses = found.addresses
			_, err = nodes.UpdateStatus(ctx, latest, metav1.UpdateOptions{})
		}
		return err
	})
}
