package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/inventory"
)

// This file is about a fleet that is one whole cluster, on its way up or down.

// needsAPerson are the reasons that waiting does not end.
var needsAPerson = []string{
	v1.ReasonInvalidConfiguration, v1.ReasonUnauthorized, v1.ReasonQuotaExceeded, v1.ReasonAccountChanged, v1.ReasonAccountNotFound,
	v1.ReasonSecretNotFound, v1.ReasonInvalidKubeconfig, v1.ReasonClusterChanged, v1.ReasonClusterGone, v1.ReasonInitHeld,
	v1.ReasonNoControlPlane, v1.ReasonUncountedMachines, v1.ReasonPaused,
}

func (f Finding) line() string {
	return strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", f.Ref, f.Reason, f.Message), ": ")
}

// findings returns why an object is not Ready, and then what else it shows.
func findings(object metav1.Object) []Finding {
	found := append([]Finding{fault(object)}, warnings(object)...)
	if cluster, isCluster := object.(*v1.WorkloadCluster); isCluster {
		if built := model.Condition(cluster.Status.Conditions, v1.ConditionInfrastructureReady); !built.None() && !built.IsTrue() {
			found = slices.Insert(found, 0, findingOf(cluster, v1.ConditionInfrastructureReady, built.Cause))
		}
	}
	return slices.DeleteFunc(found, Finding.none)
}

// heard reports whether a controller has tried every account.
func (f *Fleet) heard() bool {
	return !slices.ContainsFunc(All[*v1.CloudAccount](f), func(account *v1.CloudAccount) bool { return fault(account).Reason == ReasonNotObserved })
}

// Awaited names the first thing that keeps the fleet from being as its spec says, or returns "".
func (f *Fleet) Awaited() string {
	for _, ref := range f.refs {
		object := f.objects[ref]
		if model.IsRevision(object) || ref.Kind == v1.KindMachineHealthCheck || ref.Kind == v1.KindMachine {
			continue
		}
		if chain := f.chain(ref); len(chain) > 0 {
			return chain[len(chain)-1].line()
		}
		switch o := object.(type) {
		case v1.Pool:
			// A rollout that a pause or a window holds is at rest.
			if p := ProgressOf(o); p.State == Progressing || p.State == Stalled {
				return Finding{Ref: ref, Reason: p.Reason, Message: p.Message}.line()
			}
		case *v1.WorkloadCluster:
			if addons := model.Condition(o.Status.Conditions, v1.ConditionAddonsReady); len(o.Spec.Addons) > 0 && !addons.IsTrue() {
				return Finding{Ref: ref, Reason: cmp.Or(addons.Reason, ReasonNotObserved), Message: cmp.Or(addons.Message, "its add-ons are not applied yet")}.line()
			}
		}
	}
	return ""
}

// runsInit reports whether the Machine may yet hand over the CAs. A slow one shows InitHeld until it has signed with its token.
func runsInit(cluster *v1.WorkloadCluster, m *v1.Machine) bool {
	init := cluster.Spec.Init
	return init != nil && init.State == v1.InitStarted && init.MachineID == m.Spec.ID && !model.Deleting(m)
}

// Obstacle names something that keeps the fleet from being Ready until a person acts, and says what that means. It
// returns "" while a first member starts, as only a running controller can fetch the CAs that it makes.
func (f *Fleet) Obstacle() string {
	founding := slices.ContainsFunc(All[*v1.Machine](f), func(m *v1.Machine) bool {
		cluster, _ := f.objects[RefOf(m).sibling(v1.KindWorkloadCluster, m.Spec.ClusterName)].(*v1.WorkloadCluster)
		return model.Unborn(cluster) && m.IsMember() && m.Launched() && !cluster.Spec.Paused && (fault(cluster).Reason != v1.ReasonInitHeld || runsInit(cluster, m))
	})
	if founding || f.Awaited() == "" {
		return ""
	}
	return f.obstacle(func(finding Finding) bool { return slices.Contains(needsAPerson, finding.Reason) })
}

// TeardownObstacle is Obstacle for a fleet that is being deleted.
func (f *Fleet) TeardownObstacle() string {
	for _, cluster := range All[*v1.WorkloadCluster](f) {
		if holders := cluster.Status.Infrastructure.HeldBy; len(holders) > 0 {
			return "the network stays while these use it, which are not Drover's: " + strings.Join(holders, ", ") + "; delete them, or move them to another network"
		}
	}
	emptied := len(All[*v1.Machine](f)) == 0
	return f.obstacle(func(finding Finding) bool {
		object := f.objects[finding.Ref]
		switch finding.Reason {
		case v1.ReasonUnauthorized, v1.ReasonAccountChanged, v1.ReasonAccountNotFound:
			return true
		case v1.ReasonInvalidConfiguration:
			// The cloud refuses to delete a part.
			return emptied && finding.Kind == v1.KindWorkloadCluster && model.Deleting(object)
		}
		return false
	})
}

func (f *Fleet) obstacle(counts func(Finding) bool) string {
	var found []Finding
	for _, ref := range f.refs {
		if object := f.objects[ref]; f.heard() && !model.IsRevision(object) {
			found = append(found, findings(object)...)
		}
	}
	if found = lists.Filter(found, counts); len(found) == 0 {
		return ""
	}
	// One that only repeats another's trouble is the second choice.
	root := found[max(slices.IndexFunc(found, func(finding Finding) bool { return finding.by.Name == "" }), 0)]
	return root.line() + "\n" + f.advise(root.Reason, []Ref{root.Ref}, Shell{}).Meaning
}

// NextToDelete returns the objects to delete now, and the orphans to ask for, so that all of the cluster goes. Of
// the orphans it takes only those that the user has agreed to, by their instance's id.
func (f *Fleet) NextToDelete(agreed func(instanceID string) bool) (objects []metav1.Object, requests map[*v1.CloudAccount]string) {
	// A cluster that is gone no longer vouches for its orphans, so it stays until each account has been searched.
	searched := true
	requests = map[*v1.CloudAccount]string{}
	for _, account := range All[*v1.CloudAccount](f) {
		var words []string
		for _, orphan := range account.Status.Orphans {
			if agreed(orphan.InstanceID) {
				words = append(words, inventory.DeletionRequest(orphan))
			}
		}
		if request := strings.Join(words, " "); request != "" && request != account.Annotations[v1.AnnotationDeleteOrphans] {
			requests[account] = request
		}
		searched = searched && len(words) == 0 && fault(account).none()
	}
	for _, ref := range f.refs {
		due := false
		switch object := f.objects[ref].(type) {
		case *v1.WorkloadCluster:
			// Without its finalizer it would go at once, and leave its network.
			due = searched && model.HasFinalizer(object) && model.Stamped(object)
		case v1.Pool:
			due = !model.IsRevision(object) || f.objects[ref.sibling(v1.KindMachineDeployment, model.ParentOf(object).Name)] == nil
		case *v1.Machine:
			// A pool that had not yet taken over its moved Machines leaves them behind. A bastion goes with its cluster.
			due = f.objects[f.poolOf(object)] == nil && !model.Flagged(object, v1.AnnotationBastion)
		}
		if due && !model.Deleting(f.objects[ref]) {
			objects = append(objects, f.objects[ref])
		}
	}
	return objects, requests
}

// ToDeclareGone returns the clusters whose teardown only waits for orphans that stay until the cluster answers, which it no longer will.
func (f *Fleet) ToDeclareGone() []*v1.WorkloadCluster {
	if len(All[*v1.Machine](f)) > 0 {
		return nil
	}
	return lists.Filter(All[*v1.WorkloadCluster](f), f.orphanAwaits)
}

func (f *Fleet) orphanAwaits(cluster *v1.WorkloadCluster) bool {
	for _, account := range All[*v1.CloudAccount](f) {
		for _, orphan := range account.Status.Orphans {
			if orphan.ClusterName == cluster.Name && inventory.DeletionRequested(account.Annotations, orphan) && inventory.AwaitsCluster(cluster, orphan) {
				return true
			}
		}
	}
	return false
}

// InfrastructureOf names what Drover builds for a cluster, or returns "".
func InfrastructureOf(cluster *v1.WorkloadCluster) string {
	wanted := cluster.Spec.Infrastructure
	if wanted == nil {
		return ""
	}
	var parts []string
	if wanted.Network.CIDR != "" {
		parts = append(parts, "the network "+string(wanted.Network.CIDR))
	}
	// libvirt, which has no firewall, has none of these either.
	if len(wanted.SecurityGroups) == 0 && (wanted.LoadBalancer != nil || wanted.Bastion != nil || len(wanted.Rules) > 0) {
		parts = append(parts, "a firewall")
	}
	if balancer := wanted.LoadBalancer; balancer != nil && balancer.Existing == "" {
		parts = append(parts, "a load balancer")
	} else if balancer != nil {
		parts = append(parts, "a port of the load balancer "+balancer.Existing)
	}
	if wanted.Bastion != nil {
		parts = append(parts, "a bastion")
	}
	if last := len(parts) - 1; last > 0 {
		return strings.Join(parts[:last], ", ") + " and " + parts[last]
	}
	return strings.Join(parts, "")
}

// Holdings says what the fleet has, or may have, in the clouds.
func (f *Fleet) Holdings() (lines []string) {
	var servers []string
	for _, machine := range All[*v1.Machine](f) {
		if machine.Launched() {
			servers = append(servers, machine.Name)
		}
	}
	if len(servers) > 0 {
		lines = append(lines, fmt.Sprintf("The cloud has, and bills, %s: %s.", Plural(len(servers), "server"), strings.Join(servers, ", ")))
	}
	for _, cluster := range All[*v1.WorkloadCluster](f) {
		if parts := InfrastructureOf(cluster); parts != "" && model.Built(cluster) != nil {
			lines = append(lines, "It may have "+parts+".")
		}
		if model.Unborn(cluster) && cluster.Spec.Init != nil && !model.Deleting(cluster) && len(servers) > 0 {
			lines = append(lines, "The first member hands over the cluster's CAs for only two hours after its start, so go on before then.")
		}
	}
	return lines
}

// Ticker turns a fleet's changes into lines. The zero value has seen nothing.
type Ticker struct{ shown map[Ref]string }

// Lines returns one for each object whose reason has changed, or that is gone.
func (t *Ticker) Lines(f *Fleet) (lines []string) {
	shown := map[Ref]string{}
	for _, ref := range f.refs {
		object := f.objects[ref]
		if _, isPool := object.(v1.Pool); model.IsRevision(object) || ref.Kind == v1.KindMachineHealthCheck || (isPool && !model.Deleting(object) && fault(object).by.Name != "") {
			if was, seen := t.shown[ref]; seen {
				shown[ref] = was
			}
			continue
		}
		now := Finding{Ref: ref, Reason: v1.ReasonReady}
		if found := findings(object); len(found) > 0 {
			now = found[0]
		}
		// What an object only quotes from another has a line there, and a step that every Machine takes needs no advice.
		if now.by.Name != "" || model.Starting(now.Reason) {
			now.Message = ""
		}
		// A cluster has few messages, and each is a step of its network's.
		if shown[ref] = now.Reason; ref.Kind == v1.KindWorkloadCluster && now.Reason != v1.ReasonInUse {
			shown[ref] = now.line()
		}
		if now.Reason == ReasonNotObserved || now.Reason == v1.ReasonWaitingToCreate {
			shown[ref] = t.shown[ref]
		} else if shown[ref] != t.shown[ref] {
			lines = append(lines, now.line())
		}
	}
	var gone []string
	for ref := range t.shown {
		if f.objects[ref] == nil {
			gone = append(gone, ref.String()+": gone")
		}
	}
	slices.Sort(gone)
	t.shown = shown
	return append(lines, gone...)
}
