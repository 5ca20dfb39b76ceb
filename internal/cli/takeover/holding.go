package takeover

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/manifest"
	"drover.dev/drover/internal/cli/migrate"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
)

const (
	// annotationRelease marks what is to go, with the name of its cluster. Owner references do not last that long.
	annotationRelease = "drover.dev/release"
	// machine-controller passes over a Machine that has this, even once it is deleted.
	annotationIgnored = "machine-controller.kubermatic.io/initializers"
	annotationPaused  = "cluster.x-k8s.io/paused"
	annotationForMove = "clusterctl.cluster.x-k8s.io/delete-for-move"
	// machine-controller notes here a floating IP that it has allocated, and not one that it has borrowed.
	annotationFloatingIP = "kubermatic.io/release-openstack-floating-ip"
)

// Holding is what an owner has of one cluster.
type Holding struct {
	Owner   Owner
	Cluster string
	// Whole is true if the control plane is taken too.
	Whole bool
	all   Objects
}

// Hold picks a cluster's objects. A control plane is taken if it can be, unless workersOnly.
func Hold(owner Owner, cluster string, all Objects, workersOnly bool) Holding {
	h := Holding{Owner: owner, Cluster: cluster, all: all}
	h.Whole = !workersOnly && len(h.own().ofKind(migrate.KindControlPlane)) > 0
	return h
}

func (h Holding) cluster() Objects {
	return h.all.ofKind("Cluster").where(func(o *Object) bool { return h.Owner == ClusterAPI && o.Name == h.Cluster })
}

// own are the cluster's objects. machine-controller has only one cluster.
func (h Holding) own() Objects {
	if h.Owner == ClusterAPI {
		return h.all.below(h.cluster())
	}
	return h.all
}

func (h Holding) pools() Objects {
	return h.own().where(func(o *Object) bool {
		return o.Kind == v1.KindMachineDeployment || (h.Whole && o.Kind == migrate.KindControlPlane)
	})
}

// taken are the objects that are to go, owners first. Templates stay, as other clusters may share them.
func (h Holding) taken() Objects {
	roots := h.pools()
	if h.Whole {
		roots = h.cluster()
	}
	return h.all.below(roots).where(func(o *Object) bool {
		return !strings.HasSuffix(o.Kind, "Template") && !strings.HasSuffix(o.Kind, "Identity")
	})
}

// Paused reports whether the owner was paused by its own field.
func (h Holding) Paused() []string {
	return lists.Map(h.pausable().where(func(o *Object) bool { return o.Spec.Paused }), func(o *Object) string { return o.Name })
}

func (h Holding) pausable() Objects {
	if h.Owner == ClusterAPI {
		return h.cluster()
	}
	return h.pools()
}

// Adoptions returns what each pool has, by the pool's name.
func (h Holding) Adoptions() map[string]*v1.Adopt {
	adoptions := map[string]*v1.Adopt{}
	for _, pool := range h.pools() {
		adopt := &v1.Adopt{NodeNames: []string{}, FloatingIPs: map[string]v1.FloatingIPID{}}
		for _, machine := range h.all.below(Objects{pool}).ofKind(v1.KindMachine) {
			adopt.NodeNames = append(adopt.NodeNames, machine.Status.NodeRef.Name)
			if id := machine.Annotations[annotationFloatingIP]; id != "" {
				adopt.FloatingIPs[machine.Status.NodeRef.Name] = v1.FloatingIPID(id)
			}
		}
		slices.Sort(adopt.NodeNames)
		adoptions[pool.Name] = adopt
	}
	return adoptions
}

// Translate returns Drover's objects for the pools. wasPaused is what Paused was before the takeover.
func (h Holding) Translate(namespace string, wasPaused []string) (migrate.Result, error) {
	own := h.own()
	wanted := h.all.where(func(o *Object) bool {
		// Whatever is no pool is read only if a pool leads to it.
		return !slices.Contains([]string{v1.KindMachineDeployment, migrate.KindControlPlane, v1.KindMachineHealthCheck, v1.KindMachine, v1.KindMachineSet}, o.Kind) ||
			slices.Contains(h.pools(), o) || (o.Kind == v1.KindMachineHealthCheck && slices.Contains(own, o))
	})
	var documents []manifest.Document
	for _, object := range wanted {
		parsed, problems := manifest.Parse(string(h.Owner), object.raw)
		if documents = append(documents, parsed...); len(problems) > 0 {
			return migrate.Result{}, fmt.Errorf("reading %s: %w", object, problems)
		}
	}
	result := migrate.Translate(documents, migrate.Options{Namespace: namespace, Cluster: h.Cluster, Live: true})
	for _, object := range result.Objects {
		if pool, is := object.(*v1.MachineDeployment); is {
			pool.Spec.Paused = pool.Spec.Paused && (h.Owner == ClusterAPI || slices.Contains(wasPaused, pool.Name))
		}
		delete(object.GetAnnotations(), annotationRelease)
	}
	return result, nil
}

// Obstacles say why the owner cannot be made to let go now. deployerStopped is the operator's word on GitOps.
func (h Holding) Obstacles(deployerStopped bool) (obstacles []string) {
	refuse := func(objects Objects, format string) {
		if len(objects) > 0 {
			obstacles = append(obstacles, fmt.Sprintf(format, model.Some(lists.Map(objects, (*Object).String))))
		}
	}
	if len(h.pools()) == 0 {
		return []string{fmt.Sprintf("%s has no pool of a cluster %s there; check the name and --source-namespace", h.Owner, h.Cluster)}
	}
	taken := h.taken()
	refuse(taken.where(func(o *Object) bool { return model.Deleting(o) }), "%s is being deleted; wait until that has ended")
	refuse(taken.ofKind(v1.KindMachine).where(func(o *Object) bool { return o.Status.NodeRef.Name == "" }), "%s has no Node yet; wait for it, or scale its pool down")
	inPools := sets.New(h.all.below(h.pools())...)
	refuse(taken.ofKind(v1.KindMachine, "MachinePool").where(func(o *Object) bool { return !inPools.Has(o) }),
		"%s is in no MachineDeployment, and would be left without an owner; remove it, or pass --workers-only")
	if !h.Whole {
		refuse(h.cluster().where(func(o *Object) bool { return o.Spec.Topology != nil }), "%s is made from a ClusterClass, which would make its pools again; take the control plane too")
	}
	if !deployerStopped {
		refuse(slices.Concat(h.cluster(), h.pools()).where(deployed), "Helm, Flux or Argo CD deploys %s, and would apply it again and so make new servers; suspend that, take the manifests out of Git without pruning, and pass --owner-stopped")
	}
	return obstacles
}

func deployed(o *Object) bool {
	return slices.ContainsFunc(slices.Concat(slices.Collect(maps.Keys(o.Labels)), slices.Collect(maps.Keys(o.Annotations))), migrate.IsDeployers)
}

// Edit is a change to one of the owner's objects. A nil annotation is removed.
type Edit struct {
	Object      *Object
	Paused      *bool
	Annotations map[string]*string
}

// Pause returns the edits that stop the owner from touching the servers, and are still missing.
func (h Holding) Pause() (edits []Edit) {
	for _, object := range h.pausable().where(func(o *Object) bool { return !o.Spec.Paused }) {
		edits = append(edits, Edit{Object: object, Paused: new(true)})
	}
	// Its pause stops only rollouts.
	for _, machine := range h.taken().ofKind(v1.KindMachine).where(func(o *Object) bool { return h.Owner == MachineController && o.Annotations[annotationIgnored] == "" }) {
		edits = append(edits, Edit{Object: machine, Annotations: map[string]*string{annotationIgnored: new("drover")}})
	}
	return edits
}

// Resume returns the edits that undo Pause and Mark. wasPaused is what Paused was before them.
func (h Holding) Resume(wasPaused []string) (edits []Edit) {
	for _, object := range h.all {
		removed := map[string]*string{}
		if h.marked(object) {
			removed[annotationRelease] = nil
		}
		if h.Owner == MachineController && object.Annotations[annotationIgnored] == "drover" {
			removed[annotationIgnored] = nil
		}
		if len(removed) > 0 {
			edits = append(edits, Edit{Object: object, Annotations: removed})
		}
	}
	for _, object := range h.pausable().where(func(o *Object) bool { return o.Spec.Paused && !slices.Contains(wasPaused, o.Name) }) {
		edits = append(edits, Edit{Object: object, Paused: new(false)})
	}
	return edits
}

func (h Holding) marked(o *Object) bool {
	cluster, _, _ := strings.Cut(o.Annotations[annotationRelease], "/")
	return cluster == h.Cluster
}

// Mark returns the edits that record on each object that it is to go, and in which turn.
func (h Holding) Mark() (edits []Edit) {
	taken := h.taken()
	if h.Owner == ClusterAPI {
		// Its controllers learn of the pause through their owners. Those of machine-controller make their dependents again.
		slices.Reverse(taken)
	}
	turn := 0
	for i, object := range taken {
		if i > 0 && taken[i-1].Kind != object.Kind {
			turn++
		}
		if mark := fmt.Sprintf("%s/%04d", h.Cluster, turn); object.Annotations[annotationRelease] != mark {
			edits = append(edits, Edit{Object: object, Annotations: map[string]*string{annotationRelease: &mark}})
		}
	}
	return edits
}

// Next returns the marked objects whose turn it is, and the edits to make before they are released.
func (h Holding) Next() (next Objects, edits []Edit) {
	marked := h.all.where(h.marked)
	if len(marked) == 0 {
		return nil, nil
	}
	first := slices.MinFunc(marked, func(a, b *Object) int {
		return strings.Compare(a.Annotations[annotationRelease], b.Annotations[annotationRelease])
	})
	next = marked.where(func(o *Object) bool { return o.Annotations[annotationRelease] == first.Annotations[annotationRelease] })
	if pools := next.ofKind(v1.KindMachineDeployment); h.Owner == MachineController && len(pools) > 0 {
		// It copies a deployment's annotations to the newest set even while paused, and with them the turn.
		next = pools
	}
	// A deleted object must stay paused, whatever becomes of its Cluster.
	for _, object := range marked.where(func(o *Object) bool {
		return h.Owner == ClusterAPI && !metav1.HasAnnotation(o.ObjectMeta, annotationForMove)
	}) {
		edits = append(edits, Edit{Object: object, Annotations: map[string]*string{annotationPaused: new(""), annotationForMove: new("")}})
	}
	return next, edits
}

// Kept says which controller's marks a Node has, and how to stop that one, or returns "".
func Kept(node *corev1.Node) string {
	switch {
	case metav1.HasAnnotation(node.ObjectMeta, "cluster.x-k8s.io/machine"):
		return "Cluster API has marked it, and would delete its server; pass --from " + string(ClusterAPI) + ", or --owner-stopped if that has let go"
	case metav1.HasLabel(node.ObjectMeta, "machine-controller/owned-by"):
		return "machine-controller has marked it, and would delete its server; pass --from " + string(MachineController) + ", or --owner-stopped if that has let go"
	default:
		return ""
	}
}
