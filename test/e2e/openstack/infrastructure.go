package openstack

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
)

func everything() *v1.Infrastructure {
	return &v1.Infrastructure{
		AccountName:  home,
		Network:      v1.ClusterNetwork{CIDR: "10.6.0.0/20", ExternalNetwork: "public", DNSNameservers: v1.CloudNames{"192.0.2.53"}},
		Rules:        []v1.IngressRule{{CIDR: "0.0.0.0/0", Protocol: "tcp", Port: 30000, EndPort: 32767}},
		LoadBalancer: &v1.LoadBalancer{Selector: metav1.LabelSelector{MatchLabels: map[string]string{"pool": "api"}}},
		Bastion:      &v1.Bastion{Instance: small(nil), AllowedCIDRs: []v1.CIDR{"192.0.2.0/24"}},
	}
}

// ingress spells a group's ingress rules as port@range.
func (w *world) ingress(group string) string {
	var rules []string
	for _, rule := range w.items(w.T, "network", "/v2.0/security-group-rules?security_group_id="+group, "security_group_rules") {
		if rule.Direction == "ingress" {
			rules = append(rules, fmt.Sprint(rule.Port, "@", rule.Remote))
		}
	}
	slices.Sort(rules)
	return strings.Join(rules, " ")
}

// awaitMembers waits until the load balancer's members are the Machines of the pool "api", all of that flavor.
func (w *world) awaitMembers(count int, flavor string) {
	w.Helper()
	pool := w.list(w.T, "pools", w.id)[0].ID
	w.await("the members to follow the Machines", func() bool {
		var want, got []string
		for _, machine := range w.machines() {
			if machine.Labels["pool"] != "api" {
				continue
			}
			if len(machine.Status.Addresses) == 0 || machine.Spec.Attempt.Placement.Type != flavor {
				return false
			}
			want = append(want, machine.Status.Addresses[0].Address)
		}
		for _, member := range w.items(w.T, "load-balancer", "/v2/lbaas/pools/"+pool+"/members", "members") {
			got = append(got, member.Address)
		}
		return len(want) == count && slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
	})
}

func wholeCluster(w *world) {
	w.createCluster(everything())
	w.createPool("api", 2, small(nil))
	w.createPool("workers", 3, small(nil))
	w.awaitCluster(v1.ConditionReady, v1.ReasonReady, "")
	w.awaitCluster(v1.ConditionBastionReady, v1.ReasonReady, "")
	w.awaitMachines(6, v1.ReasonReady)
	equal(w, "resources", w.census(w.T, w.id), "floatingips=2 listeners=1 loadbalancers=1 networks=1 pools=1 ports=6 routers=1 security_groups=2 servers=6 subnets=1")
	built := w.built()
	equal(w, "endpoint", built.Endpoint, w.list(w.T, "floatingips", w.id+" drover-part")[0].FloatingIP+":6443")
	equal(w, "the bastion's address", built.BastionAddress, w.list(w.T, "floatingips", w.id+" drover-machine")[0].FloatingIP)
	for _, port := range w.list(w.T, "ports", w.id) {
		group := built.SecurityGroupIDs[0]
		if strings.Contains(port.Name, "bastion") {
			group = built.BastionSecurityGroupID
		}
		equal(w, port.Name+": network and groups", fmt.Sprint(port.NetworkID, port.Groups), fmt.Sprint(built.NetworkID, []string{group}))
	}
	w.awaitMembers(2, "lab.small")

	err := w.editInfrastructure(func(i *v1.Infrastructure) { i.Network.CIDR = "10.7.0.0/24" })
	equal(w, fmt.Sprintf("another range is refused (%v)", err), strings.Contains(fmt.Sprint(err), "once it is built"), true)
	w.must(w.editInfrastructure(func(i *v1.Infrastructure) {
		i.Rules, i.Bastion.AllowedCIDRs = []v1.IngressRule{{CIDR: "198.51.100.0/24", Protocol: "udp", Port: 53}}, []v1.CIDR{"2001:db8::/32"}
	}))
	for _, pool := range []string{"api", "workers"} {
		w.must(tryEdit(w, pool, func(p *v1.MachineDeployment) { p.Spec.Template.Spec.Instance.Types = []string{"lab.medium"} }))
	}
	w.await("the rules to follow", func() bool {
		return w.ingress(built.SecurityGroupIDs[0]) == "0@ 22@ 53@198.51.100.0/24 6443@10.6.0.0/20" && w.ingress(built.BastionSecurityGroupID) == "22@2001:db8::/32"
	})
	w.awaitMembers(2, "lab.medium")
	w.await("the roll", func() bool { return w.made("servers") == 11 && len(w.machines()) == 6 && w.with(v1.ReasonReady) == 6 })
	equal(w, "ports", len(w.list(w.T, "ports", w.id)), 6)
}

// lostReplies loses the reply to the first create of every kind, and with kill also the controller.
func lostReplies(w *world, kill bool) {
	lost, stopped := make(chan struct{}), make(chan struct{})
	w.mu.Lock()
	w.lose = func(string) bool {
		if kill {
			select {
			case lost <- struct{}{}:
				<-stopped
			case <-w.Context().Done():
			}
		}
		return true
	}
	w.mu.Unlock()
	reviving := func(holds func() bool) func() bool {
		return func() bool {
			select {
			case <-lost:
				w.stop()
				stopped <- struct{}{}
				// Creates that were recorded with it and never sent are in doubt for this long.
				w.clock.Jump(2*time.Minute + time.Second)
				w.start()
			default:
			}
			return holds()
		}
	}
	infrastructure := everything()
	infrastructure.Bastion = nil
	w.createCluster(infrastructure)
	w.await("the endpoint", reviving(func() bool { return w.built().Endpoint != "" }))
	w.mu.Lock()
	delete(w.creates, "floatingips")
	w.mu.Unlock()
	w.createMachine("solo", small(new(loaded())))
	w.await("the Machine", reviving(func() bool { return w.with(v1.ReasonReady) == 1 }))
	equal(w, "resources", w.census(w.T, w.id), "floatingips=2 listeners=1 loadbalancers=1 networks=1 pools=1 ports=1 routers=1 security_groups=1 servers=1 subnets=1 volumes=1")
	// A twin that was made and removed again would not show above.
	for _, collection := range []string{"ports", "volumes", "servers"} {
		equal(w, "more than one of "+collection+" was ever made", w.made(collection) > 1, false)
	}
}

func bastionHeals(w *world) {
	network, public := w.list(w.T, "networks", "private")[0].ID, w.list(w.T, "networks", "public")[0].ID
	port := w.add(w.T, "network", "/v2.0/ports", "port", fmt.Sprintf(`"network_id": %q`, network))
	taken := w.add(w.T, "network", "/v2.0/floatingips", "floatingip", fmt.Sprintf(`"floating_network_id": %q, "port_id": %q, "description": "users-own"`, public, port.ID))
	infrastructure := everything()
	infrastructure.LoadBalancer, infrastructure.Bastion.Instance.Image = nil, "no-such-image"
	w.createCluster(infrastructure)
	w.awaitCluster(v1.ConditionBastionReady, v1.ReasonInvalidConfiguration, `instance.image: the project sees no image with the name or id "no-such-image"`)
	w.awaitCluster(v1.ConditionReady, v1.ReasonReady, "")

	w.must(w.editInfrastructure(func(i *v1.Infrastructure) {
		i.Bastion.Instance = small(&v1.OpenStackInstance{FloatingIP: &v1.OpenStackFloatingIP{Address: taken.FloatingIP}})
	}))
	w.awaitCluster(v1.ConditionBastionReady, v1.ReasonInvalidConfiguration, "is attached to port "+port.ID)
	equal(w, "the cluster is Ready", model.Condition(find[v1.WorkloadCluster](w, home).Status.Conditions, v1.ConditionReady).IsTrue(), true)

	w.call(w.T, http.MethodDelete, "network", "/v2.0/ports/"+port.ID, "", "")
	w.awaitCluster(v1.ConditionBastionReady, v1.ReasonReady, "")
	equal(w, "the bastion's address", w.built().BastionAddress, taken.FloatingIP)

	w.must(w.editInfrastructure(func(i *v1.Infrastructure) { i.Bastion = nil }))
	w.await("only the network to be left", func() bool {
		return len(w.machines()) == 0 && w.census(w.T, w.id) == "networks=1 routers=1 security_groups=1 subnets=1"
	})
	// This fails if Drover has released the address.
	w.call(w.T, http.MethodDelete, "network", "/v2.0/floatingips/"+taken.ID, "", "")

	w.must(errors.Join(w.Admin.Delete(w.Context(), &corev1.Secret{ObjectMeta: w.meta(home)}), w.Admin.Delete(w.Context(), &v1.CloudAccount{ObjectMeta: w.meta(home)})))
	w.await("the account and its Secret to name the cluster that holds them", func() bool {
		const words = "infrastructure is gone: " + home
		return strings.HasSuffix(model.Condition(find[v1.CloudAccount](w, home).Status.Conditions, v1.ConditionReady).Message, words) &&
			strings.HasSuffix(find[corev1.Secret](w, home).Annotations[v1.AnnotationWaitingFor], words)
	})
}

// borrowed also has no kubeconfig, and at first a load balancer that cannot be built.
func borrowed(w *world) {
	infrastructure := everything()
	infrastructure.Network = v1.ClusterNetwork{CIDR: "10.8.0.0/24", Router: "private", ExternalNetwork: "public"}
	infrastructure.Rules, infrastructure.SecurityGroups, infrastructure.LoadBalancer.Existing = nil, v1.CloudNames{"default"}, "no-such-balancer"
	w.create(&v1.WorkloadCluster{ObjectMeta: w.meta(home), Spec: v1.WorkloadClusterSpec{
		ID: v1.ID(w.id), KubeconfigSecretRef: &v1.SecretRef{Name: "not-yet"}, Infrastructure: infrastructure,
	}})
	w.awaitCluster(v1.ConditionInfrastructureReady, v1.ReasonInvalidConfiguration, "infrastructure.loadBalancer.existing")
	w.awaitCluster(v1.ConditionBastionReady, v1.ReasonReady, "")
	equal(w, "the bastion's addresses", slices.Contains(w.machines()[0].Status.Addresses, corev1.NodeAddress{Type: corev1.NodeExternalIP, Address: w.built().BastionAddress}), true)

	subnet := w.list(w.T, "subnets", "private")[0].ID
	balancer := w.add(w.T, "load-balancer", "/v2/lbaas/loadbalancers", "loadbalancer", fmt.Sprintf(`"name": "users-own", "vip_subnet_id": %q`, subnet))
	w.must(w.editInfrastructure(func(i *v1.Infrastructure) { i.LoadBalancer.Existing = balancer.ID }))
	w.awaitCluster(v1.ConditionInfrastructureReady, v1.ReasonReady, "")
	equal(w, "resources", w.census(w.T, w.id), "floatingips=2 listeners=1 networks=1 pools=1 ports=1 security_groups=1 servers=1 subnets=1")

	w.must(w.Admin.Delete(w.Context(), &v1.WorkloadCluster{ObjectMeta: w.meta(home)}))
	w.await("the cluster to be gone", func() bool { return find[v1.WorkloadCluster](w, home) == nil })
	// This fails if Drover has deleted the load balancer.
	w.call(w.T, http.MethodDelete, "load-balancer", "/v2/lbaas/loadbalancers/"+balancer.ID+"?cascade=true", "", "")
	w.await("the load balancer to be gone", func() bool { return len(w.list(w.T, "loadbalancers", "users-own")) == 0 })
}
