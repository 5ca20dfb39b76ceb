package lab

import (
	"context"
	"slices"
	"sync"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model/bootstrap"
	"drover.dev/drover/internal/runtime/kube"
)

// BrokenImage boots, and never joins.
const BrokenImage = "666"

// Ailment is what is wrong with a simulated Node.
type Ailment struct {
	// Ready, if set, replaces the Ready condition's status. Unknown stands for a silent kubelet.
	Ready corev1.ConditionStatus
	// Condition, if set, is another condition that is True.
	Condition corev1.NodeConditionType
	// CuredByReboot ends the ailment at the next reboot.
	CuredByReboot bool
}

// Kubelets plays the kubelet of every server in a simulated cloud. A server joins only if its user data
// holds a token that the API server accepts, and its Node is the Registration. Kubelets also stands in for the
// node lifecycle controller: the Node of a server that is off turns Unknown.
type Kubelets struct {
	Cloud *simcore.Cloud
	Plane *ControlPlane
	// Size, if set, gives a Node its resources. Without any, no pod is scheduled on it.
	Size func(simcore.Server) (capacity, allocatable corev1.ResourceList)

	mu         sync.Mutex
	kubelets   map[string]*kubelet
	registered []v1.NodeRef
}

type kubelet struct {
	node     v1.NodeRef
	joined   bool
	nextTry  time.Time
	reboots  int
	ailment  Ailment
	reported Ailment
}

// Afflict sets what is wrong with a server's Node. The zero Ailment cures it.
func (k *Kubelets) Afflict(serverID string, ailment Ailment) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.of(serverID).ailment = ailment
}

func (k *Kubelets) of(serverID string) *kubelet {
	if k.kubelets == nil {
		k.kubelets = map[string]*kubelet{}
	}
	if k.kubelets[serverID] == nil {
		k.kubelets[serverID] = &kubelet{}
	}
	return k.kubelets[serverID]
}

// Run plays the kubelets until ctx ends.
func (k *Kubelets) Run(ctx context.Context) {
	const atOnce = 4
	var servers []simcore.Server
	// A round reads every server, and shares the processor with what is being measured.
	for kube.Wait(ctx, k.Cloud.Clock, max(100*time.Millisecond, time.Duration(len(servers))*100*time.Microsecond), nil) {
		var group sync.WaitGroup
		slots := make(chan struct{}, atOnce)
		servers = k.Cloud.Created()
		for _, server := range servers {
			if step := k.next(ctx, server); step != nil {
				slots <- struct{}{}
				group.Go(func() {
					step()
					<-slots
				})
			}
		}
		group.Wait()
	}
}

// next returns what a server's kubelet has to do, or nil.
func (k *Kubelets) next(ctx context.Context, server simcore.Server) func() {
	k.mu.Lock()
	defer k.mu.Unlock()
	now, state := k.Cloud.Clock.Now(), k.of(server.ID)
	if server.Reboots > state.reboots && state.ailment.CuredByReboot {
		state.ailment = Ailment{}
	}
	state.reboots = server.Reboots
	shown := state.ailment
	if !server.Running(now) {
		shown = Ailment{Ready: corev1.ConditionUnknown}
	}
	var attempt func() bool
	switch {
	case now.Before(state.nextTry):
		return nil
	case !state.joined && server.Running(now) && server.Image != BrokenImage:
		attempt = func() bool { return k.join(ctx, server, shown) }
	case state.joined && shown != state.reported:
		own := state.node
		attempt = func() bool { return k.report(ctx, own, shown) }
	default:
		return nil
	}
	return func() {
		worked := attempt()
		k.mu.Lock()
		defer k.mu.Unlock()
		if worked {
			state.joined, state.reported = true, shown
		} else {
			state.nextTry = now.Add(time.Second)
		}
	}
}

func (k *Kubelets) join(ctx context.Context, server simcore.Server, ailment Ailment) bool {
	node := Registration(server)
	if node == nil || !k.accepts(ctx, JoinToken(server.UserData)) {
		return false
	}
	node.Status.Conditions = k.conditions(nil, ailment)
	if k.Size != nil {
		node.Status.Capacity, node.Status.Allocatable = k.Size(server)
	}
	node, err := k.Plane.Client.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{})
	if err != nil {
		return false
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	ref := v1.NodeRef{Name: node.Name, UID: node.UID}
	k.of(server.ID).node, k.registered = ref, append(k.registered, ref)
	return true
}

// Registered returns the Nodes that the kubelets have made, deleted ones included.
func (k *Kubelets) Registered() []v1.NodeRef {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.registered)
}

// accepts asks the API server who the token's bearer is. It does not send the token as its own, as the server
// ends a connection after a 401, and all tests share this one.
func (k *Kubelets) accepts(ctx context.Context, token string) bool {
	if token == "" {
		return false
	}
	review, err := k.Plane.Client.AuthenticationV1().TokenReviews().Create(ctx, &authenticationv1.TokenReview{Spec: authenticationv1.TokenReviewSpec{Token: token}}, metav1.CreateOptions{})
	return err == nil && review.Status.Authenticated && slices.Contains(review.Status.User.Groups, bootstrap.NodeGroup)
}

func (k *Kubelets) report(ctx context.Context, own v1.NodeRef, ailment Ailment) bool {
	nodes := k.Plane.Client.CoreV1().Nodes()
	node, err := nodes.Get(ctx, own.Name, metav1.GetOptions{})
	if err != nil || node.UID != own.UID {
		// A kubelet does not register again when its Node is deleted.
		return err == nil || apierrors.IsNotFound(err)
	}
	node.Status.Conditions = k.conditions(node.Status.Conditions, ailment)
	_, err = nodes.UpdateStatus(ctx, node, metav1.UpdateOptions{})
	return err == nil
}

func (k *Kubelets) conditions(before []corev1.NodeCondition, ailment Ailment) []corev1.NodeCondition {
	now := metav1.NewTime(k.Cloud.Clock.Now())
	conditions := []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady"}}
	switch ready := &conditions[0]; ailment.Ready {
	case corev1.ConditionFalse:
		ready.Status, ready.Reason, ready.Message = ailment.Ready, "KubeletNotReady", "container runtime is down"
	case corev1.ConditionUnknown:
		ready.Status, ready.Reason, ready.Message = ailment.Ready, "NodeStatusUnknown", "Kubelet stopped posting node status."
	default:
	}
	if ailment.Condition != "" {
		conditions = append(conditions, corev1.NodeCondition{Type: ailment.Condition, Status: corev1.ConditionTrue, Reason: "Detected"})
	}
	for i := range conditions {
		conditions[i].LastHeartbeatTime, conditions[i].LastTransitionTime = now, now
		for _, old := range before {
			if old.Type == conditions[i].Type && old.Status == conditions[i].Status {
				conditions[i].LastTransitionTime = old.LastTransitionTime
			}
		}
	}
	return conditions
}
