package simulation

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
)

var (
	openStackNetwork = withNetwork(openStack, v1.ClusterNetwork{ExternalNetwork: "public"})
	hetznerNetwork   = withNetwork(hetzner, v1.ClusterNetwork{Zones: v1.CloudNames{"fsn1"}})
	awsNetwork       = withNetwork(aws, v1.ClusterNetwork{})
)

// withNetwork gives the cluster a network and a load balancer of its own.
func withNetwork(on provider, network v1.ClusterNetwork) provider {
	network.CIDR = "10.6.0.0/20"
	on.infrastructure = &v1.Infrastructure{
		AccountName: accountName, Network: network,
		LoadBalancer: &v1.LoadBalancer{Selector: metav1.LabelSelector{MatchLabels: map[string]string{v1.LabelDeployment: "web"}}},
	}
	return on
}

// built returns the kinds of what a cluster has in the cloud, apart from its Machines' own.
func (w *world) built(id v1.ID) (kinds []string) {
	for _, r := range w.cloud.Resources() {
		if marks := fmt.Sprint(r.Name, r.Description, r.Labels); strings.Contains(marks, string(id)) && !strings.Contains(marks, "drover-machine") {
			kinds = append(kinds, r.Kind)
		}
	}
	slices.Sort(kinds)
	return kinds
}

// openNetwork follows the first act. No backup is older than the network.
func (w *world) openNetwork() {
	if w.provider.infrastructure == nil {
		return
	}
	w.await("P6", 5*time.Minute, func() string {
		if ready := model.Condition(w.home().Status.Conditions, v1.ConditionInfrastructureReady); !ready.IsTrue() {
			return fmt.Sprint("the network is not built: ", ready)
		}
		return ""
	})
	w.wholeSince, w.parts = time.Now(), w.built(w.home().Spec.ID)
}

// closeNetwork follows the last act. Nothing has been doubled or lost, and it goes with the cluster. Only the ports
// of servers that were retained, or are reported as orphans, may hold that up.
func (w *world) closeNetwork() {
	if w.provider.infrastructure == nil {
		return
	}
	id := w.home().Spec.ID
	if has := w.built(id); len(has) == 0 || !slices.Equal(has, w.parts) {
		w.violate("P7", "the cluster had %v, and has %v", w.parts, has)
	}
	w.store.delete(operator, w.home())
	w.await("P2", 10*time.Minute, func() string {
		if w.home() == nil {
			return ""
		}
		held := model.Condition(w.home().Status.Conditions, v1.ConditionInfrastructureReady)
		if strings.Contains(held.Message, "in use") && (w.restores > 0 || len(w.abandoned) > 0 || w.portsRetained || w.portAtThaw) {
			return ""
		}
		return fmt.Sprint("the cluster is left: ", held)
	})
	if left := w.built(id); w.home() == nil && len(left) > 0 {
		w.violate("P2", "the cluster is gone, and has forgotten %v", left)
	}
}

func TestARestoredClusterNeverForgetsItsNetwork(t *testing.T) {
	for name, test := range map[string]struct {
		token, reason string
		older         bool
	}{
		"an expired password":            {"expired", v1.ReasonUnauthorized, false},
		"in a backup of an earlier time": {"expired", v1.ReasonUnauthorized, true},
		"another project's":              {simcore.OtherToken, v1.ReasonAccountChanged, false},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, openStackNetwork, func(w *world) {
				saved := w.home().DeepCopy()
				if test.older {
					delete(saved.Annotations, v1.AnnotationBuiltIn)
				}
				w.killAll()
				w.store.commit(restorer, w.home(), nil)
				w.setToken(test.token)
				w.apply(saved)
				w.start(0)
				w.pass(time.Minute)
				w.store.delete(operator, w.home())
				w.pass(30 * time.Minute)
				if w.expect(w.home() != nil, "the cluster is gone"); w.failed() {
					return
				}
				ready := model.Condition(w.home().Status.Conditions, v1.ConditionReady)
				w.expect(ready.Reason == test.reason && strings.Contains(ready.Message, v1.AnnotationAbandon), "it shows %v", ready)
				w.setToken(simcore.Token)
				w.until("the cluster to go", func() bool { return w.home() == nil })
				w.expect(len(w.built(saved.Spec.ID)) == 0, "it has left %v", w.built(saved.Spec.ID))
				w.applyBase()
				w.openNetwork()
			})
		})
	}
}

func TestADeletedClusterKeepsItsNetworkForItsPools(t *testing.T) {
	scenario(t, openStackNetwork, func(w *world) {
		w.applyWeb(0)
		w.converge()
		w.store.delete(operator, w.home())
		w.pass(5 * time.Minute)
		w.scaleWeb(1)
		w.converge()
		w.expect(slices.Equal(w.built(w.home().Spec.ID), w.parts), "it has %v", w.built(w.home().Spec.ID))
		w.store.delete(operator, w.web())
		w.until("the cluster to go", func() bool { return w.home() == nil })
		w.applyBase()
		w.openNetwork()
	})
}

// Its ports stay with the server, and hold the network.
func TestRetainThatIsTakenBackTooLateStillHolds(t *testing.T) {
	scenario(t, openStackNetwork, func(w *world) {
		m := w.serve(1)[0]
		w.editSpec(func(spec *v1.PoolSpec) {
			spec.Template.Spec.DeletionPolicy, spec.Replicas = v1.DeletionRetain, new(int32(0))
		})
		w.until("the tags to come off", func() bool { return w.server(m).Owner.Machine == "" })
		w.dropSafeguards()
		w.until("the Machine to go", func() bool { return w.latest(m) == nil })
		w.expectUntouched()
	})
}
