package cli

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/check"
	"drover.dev/drover/internal/cli/explain"
	"drover.dev/drover/internal/cli/manifest"
	"drover.dev/drover/internal/cli/takeover"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/adoption"
	"drover.dev/drover/internal/model/bundle"
	"drover.dev/drover/internal/runtime/kube"
)

// adoptionPlan is what a takeover is to make, as things stand.
type adoptionPlan struct {
	held takeover.Holding
	// objects are in the order in which to make them, and missing are those that do not exist.
	objects, missing []client.Object
	cluster          *v1.WorkloadCluster
	secrets          map[string]*corev1.Secret
	fromFiles        []v1.ObjectRef
	// done counts the pools that an earlier takeover has made, with the same Nodes.
	done int
	// credentials says what each account's Secret must hold, by its name.
	credentials map[string]string
	// unbalanced is true if nothing would put new members behind the endpoint.
	unbalanced       bool
	notes, obstacles []string
}

func refOfAny(object client.Object) v1.ObjectRef {
	return v1.ObjectRef{Kind: bundle.KindOf(object), Name: object.GetName()}
}

// adoptedKinds are those that a takeover makes, in that order.
var adoptedKinds = []string{"Secret", "ConfigMap", v1.KindCloudAccount, v1.KindWorkloadCluster, v1.KindMachineHealthCheck, v1.KindMachineDeployment}

// put adds an object, in place of any of its kind and name.
func (p *adoptionPlan) put(object client.Object) {
	p.objects = append(slices.DeleteFunc(p.objects, func(other client.Object) bool { return refOfAny(other) == refOfAny(object) }), object)
	rank := func(o client.Object) int {
		if pool, is := o.(v1.Pool); is && !model.IsControlPlane(pool) {
			return len(adoptedKinds)
		}
		return slices.Index(adoptedKinds, bundle.KindOf(o))
	}
	slices.SortStableFunc(p.objects, func(a, b client.Object) int { return rank(a) - rank(b) })
}

func among[T client.Object](objects []client.Object) (found []T) {
	for _, object := range objects {
		if typed, is := object.(T); is {
			found = append(found, typed)
		}
	}
	return found
}

func (p *adoptionPlan) refuse(format string, arguments ...any) {
	p.obstacles = append(p.obstacles, fmt.Sprintf(format, arguments...))
}

// plan reads everything and writes nothing. It fails with all that stands in the way.
func (a *adopter) plan(ctx context.Context) (*adoptionPlan, error) {
	p := &adoptionPlan{}
	for _, step := range []func(context.Context, *adoptionPlan) error{a.translate, a.readFiles, a.nameNodes, a.findSecrets, a.inspect, a.checkObjects} {
		if err := step(ctx, p); err != nil {
			return nil, err
		} else if len(p.obstacles) > 0 {
			complain(a.command, slices.Concat(p.notes, p.obstacles)...)
			return nil, fmt.Errorf("cannot take over %s: %s", a.key.Name, p.obstacles[0])
		}
	}
	return p, nil
}

func (a *adopter) translate(ctx context.Context, p *adoptionPlan) (err error) {
	if a.peer == nil {
		if len(a.files.Paths) == 0 {
			return usageErrorf("name the old owner with --from, or pass the pools with -f")
		}
		return nil
	}
	if p.held, err = a.holding(ctx); err != nil {
		return err
	}
	if p.obstacles = p.held.Obstacles(a.ownerStopped); a.stored.ResourceVersion == "" {
		a.journal.WasPaused = p.held.Paused()
	}
	result, err := p.held.Translate(a.key.Namespace, a.journal.WasPaused)
	for _, object := range result.Objects {
		p.put(object)
	}
	for _, note := range result.Notes {
		p.notes = append(p.notes, fmt.Sprintf("%s: %s: %s", note.Object, note.Field, note.Message))
	}
	p.unbalanced, p.credentials = result.Unbalanced, result.Credentials
	return err
}

func (a *adopter) readFiles(_ context.Context, p *adoptionPlan) (err error) {
	if a.documents == nil && len(a.files.Paths) > 0 {
		// Standard input can be read only once.
		if a.documents, err = a.files.Read(); err != nil {
			return err
		}
	}
	for _, document := range a.documents {
		if !slices.Contains(adoptedKinds, document.Kind) || (document.APIVersion != "v1" && document.APIVersion != v1.GroupVersion.String()) {
			return document.Problem("kind", "a takeover makes only accounts, clusters, MachineDeployments, health checks, Secrets and ConfigMaps; apply this yourself")
		} else if cmp.Or(document.Namespace, a.key.Namespace) != a.key.Namespace {
			return document.Problem("metadata.namespace", "is not %s; pass -n %s", a.key.Namespace, document.Namespace)
		}
		object := a.here.newObject(document.Kind)
		if problems := document.DecodeInto(object); len(problems) > 0 {
			return problems
		}
		object.SetNamespace(a.key.Namespace)
		p.put(object)
		p.fromFiles, p.unbalanced = append(p.fromFiles, refOfAny(object)), p.unbalanced && document.Kind != v1.KindWorkloadCluster
	}
	for _, ref := range a.journal.FromFiles {
		if !slices.Contains(p.fromFiles, ref) {
			p.refuse("the takeover began with %s %s from a file; pass that with -f again, or --undo", ref.Kind, ref.Name)
		}
	}
	if p.unbalanced {
		p.refuse("new members would not be behind the cluster's endpoint; pass --workers-only, or a WorkloadCluster of your own with -f")
	}
	return nil
}

// nameNodes gives each pool the Nodes of the old pool of its name, and finds the cluster.
func (a *adopter) nameNodes(ctx context.Context, p *adoptionPlan) error {
	nodes := p.held.Adoptions()
	for _, pool := range among[*v1.MachineDeployment](p.objects) {
		if adopt, old := nodes[pool.Name]; old {
			pool.Spec.Adopt, pool.Spec.Replicas = adopt, new(model.Count(adopt.NodeNames))
		}
		if delete(nodes, pool.Name); pool.Spec.ClusterName != a.key.Name || pool.Spec.Adopt == nil {
			p.refuse("MachineDeployment %s needs clusterName: %s, and its Nodes in adopt.nodeNames", pool.Name, a.key.Name)
		} else if size := model.Count(pool.Spec.Adopt.NodeNames); ptr.Deref(pool.Spec.Replicas, size) != size {
			p.refuse("MachineDeployment %s names %d Nodes; leave its replicas out, and scale it afterwards", pool.Name, size)
		} else {
			pool.Spec.Replicas = &size
		}
	}
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		p.refuse("the pool %s cannot be translated; write a MachineDeployment of that name, and pass it with -f", name)
	}
	if len(among[*v1.MachineDeployment](p.objects)) == 0 && len(p.obstacles) == 0 {
		p.refuse("the files have no MachineDeployment")
	}
	stored, err := kube.Find[v1.WorkloadCluster](ctx, a.here, a.key)
	for _, cluster := range among[*v1.WorkloadCluster](p.objects) {
		if p.cluster = cluster; cluster.Name != a.key.Name {
			p.refuse("WorkloadCluster %s is not the cluster that is taken over", cluster.Name)
		}
	}
	switch {
	case err != nil:
		return err
	case stored != nil && !a.made(refOfAny(stored)) && (!model.Made(p.cluster) || model.Made(stored)):
		p.cluster = stored
		p.put(stored)
	case p.cluster == nil:
		p.refuse("namespace %s has no WorkloadCluster %s; add it to the files", a.key.Namespace, a.key.Name)
	case p.cluster.Spec.Local && a.there != a.here && a.peer != nil:
		p.refuse("machine-controller runs in another cluster than Drover; pass a WorkloadCluster %s with its kubeconfig's Secret, with -f", a.key.Name)
	}
	return nil
}

func (a *adopter) made(ref v1.ObjectRef) bool { return slices.Contains(a.journal.Created, ref) }

// checkObjects refuses now what the API server or the controller would refuse halfway.
func (a *adopter) checkObjects(ctx context.Context, p *adoptionPlan) error {
	var text bytes.Buffer
	for _, object := range p.objects {
		stored := a.here.newObject(bundle.KindOf(object))
		switch err := a.here.Get(ctx, model.KeyOf(object), stored); {
		case client.IgnoreNotFound(err) != nil || lacksCRDs(err):
			return err
		case err != nil:
			p.missing = append(p.missing, object)
		case bundle.KindOf(object) == v1.KindMachineDeployment:
			if err := a.checkPool(ctx, p, object.(*v1.MachineDeployment), stored.(*v1.MachineDeployment)); err != nil {
				return err
			}
		case bundle.KindOf(object) == v1.KindCloudAccount && stored.(*v1.CloudAccount).Spec.Provider != object.(*v1.CloudAccount).Spec.Provider:
			p.refuse("CloudAccount %s exists, and is another cloud's", object.GetName())
		}
		if object.GetResourceVersion() == "" && object.GetObjectKind().GroupVersionKind().Group == v1.GroupVersion.Group {
			data, err := formatYAML.encode(object)
			if fmt.Fprintf(&text, "---\n%s", data); err != nil {
				return err
			}
		}
	}
	if p.done > 0 && !p.finished() {
		p.refuse("Drover has some of these pools already; leave those out of the files")
	}
	if len(p.missing) == 0 {
		return nil
	}
	documents, unread := manifest.Parse("<plan>", text.Bytes())
	checked, err := checkOffline(a.command, &check.Files{Documents: documents, Namespace: a.key.Namespace}, unread)
	for _, problem := range checked.Problems {
		p.refuse("%s: %s: %s; to change it, edit the output of drover import and pass that with -f", problem.Object, problem.Field, problem.Message)
	}
	return err
}

// checkPool compares a pool of the plan with the one of its name that exists.
func (a *adopter) checkPool(ctx context.Context, p *adoptionPlan, wanted, stored *v1.MachineDeployment) error {
	switch {
	case a.made(refOfAny(wanted)):
		machines, err := kube.Machines(ctx, a.here, kube.ByCluster, a.key)
		p.obstacles = append(p.obstacles, takeover.Departures(wanted, stored, machines)...)
		return err
	case a.peer == nil && a.stored.ResourceVersion == "" && takeover.Adopted(wanted, stored):
		p.done++
	default:
		p.refuse("Drover has a MachineDeployment %s already; add the Nodes to its spec.adopt, or use another name", wanted.Name)
	}
	return nil
}

// finished reports whether an earlier takeover has left nothing to do.
func (p *adoptionPlan) finished() bool { return p.done == len(among[*v1.MachineDeployment](p.objects)) }

func (p *adoptionPlan) say(a *adopter) {
	complain(a.command, p.notes...)
	sayf(a.command, "Taking over %s creates, deletes and reboots no server. It will:", a.key.Name)
	if a.peer != nil {
		sayf(a.command, "  pause %s", a.journal.Owner)
	}
	for _, object := range p.missing {
		if pool, is := object.(*v1.MachineDeployment); is {
			names := pool.Spec.Adopt.NodeNames
			sayf(a.command, "  create MachineDeployment %s, which adopts %s", pool.Name, strings.TrimSuffix(explain.Plural(len(names), "Node")+": "+model.Some(names), ": "))
			if count := len(pool.Spec.Adopt.FloatingIPs); count > 0 {
				sayf(a.command, "    and %s, which Drover deletes with their servers", explain.Plural(count, "floating IP"))
			}
		} else {
			sayf(a.command, "  create %s %s", bundle.KindOf(object), object.GetName())
		}
	}
	if model.Made(p.cluster) && p.cluster.ResourceVersion == "" && !slices.Contains(p.missing, client.Object(p.cluster)) {
		sayf(a.command, "  give WorkloadCluster %s a spec.controlPlane; if Drover has workers in it already, that cannot be undone", a.key.Name)
	}
	if a.peer != nil {
		sayf(a.command, "  ask again, and then delete the objects of %s without their servers", a.journal.Owner)
	}
	if infrastructure := p.cluster.Spec.Infrastructure; infrastructure != nil && infrastructure.LoadBalancer != nil && p.cluster.ResourceVersion == "" {
		sayf(a.command, "  keep the members of the load balancer %s", infrastructure.LoadBalancer.Existing)
	}
}

// note adds to the journal what the plan is about to make.
func (a *adopter) note(ctx context.Context, p *adoptionPlan) error {
	j := a.journal
	j.FromFiles = p.fromFiles
	j.Created = lists.Unique(append(j.Created, lists.Map(p.missing, refOfAny)...))
	if j.Policies = map[string]v1.DeletionPolicy{}; p.cluster.ResourceVersion == "" {
		j.Infrastructure = p.cluster.Spec.Infrastructure
	}
	for _, pool := range among[*v1.MachineDeployment](p.objects) {
		j.Policies[pool.Name] = pool.Spec.Template.Spec.DeletionPolicy
	}
	return a.record(ctx, takeover.Adopting)
}

// create makes what is missing, in a form that can be undone.
func (a *adopter) create(ctx context.Context, p *adoptionPlan) error {
	for _, wanted := range p.objects {
		object, err := wanted.DeepCopyObject().(client.Object), error(nil)
		missing := slices.Contains(p.missing, wanted)
		switch o := object.(type) {
		case *v1.MachineDeployment:
			if o.Spec.Template.Spec.DeletionPolicy = v1.DeletionRetain; !missing {
				err = editStored(ctx, a.here, model.KeyOf(o), func(pool *v1.MachineDeployment) { pool.Spec.Adopt, pool.Spec.Replicas = o.Spec.Adopt, o.Spec.Replicas })
			}
		case *v1.WorkloadCluster:
			if o.Spec.Infrastructure = nil; !missing && model.Made(o) {
				err = editStored(ctx, a.here, a.key, func(cluster *v1.WorkloadCluster) {
					cluster.Spec.KubeconfigSecretRef, cluster.Spec.ControlPlane = nil, cmp.Or(cluster.Spec.ControlPlane, o.Spec.ControlPlane)
				})
			}
		}
		if missing {
			err = client.IgnoreAlreadyExists(a.here.Create(ctx, object))
		}
		if err != nil {
			return fmt.Errorf("creating %s %s: %w", bundle.KindOf(object), object.GetName(), err)
		}
	}
	return nil
}

// unadopted says what the adoption still waits for, or "". It fails on a Node that Drover keeps refusing.
func (a *adopter) unadopted(ctx context.Context, p *adoptionPlan) (string, error) {
	machines, err := kube.Machines(ctx, a.here, kube.ByCluster, a.key)
	if err != nil {
		return "", err
	}
	linked, refusals := map[string]bool{}, map[string]string{}
	for i := range machines {
		m := &machines[i]
		if updated := model.Condition(m.Status.Conditions, v1.ConditionUpToDate); updated.Reason == v1.ReasonUpdateFailed {
			refusals[m.Spec.DeploymentName] = "Machine " + m.Name + ": " + updated.Message
		} else if m.Status.NodeRef != nil && !model.Deleting(m) {
			linked[m.Status.NodeRef.Name] = true
		}
	}
	var waiting string
	for _, wanted := range among[*v1.MachineDeployment](p.objects) {
		var pool v1.MachineDeployment
		if err := a.here.Get(ctx, model.KeyOf(wanted), &pool); err != nil {
			return "", err
		}
		adopted := model.Condition(pool.Status.Conditions, v1.ConditionAdopted)
		if a.refusals.Lasts(pool.Name, adopted.Reason == v1.ReasonAdoptionRefused && pool.Status.ObservedGeneration == pool.Generation, time.Now()) {
			for _, node := range pool.Status.RefusedNodes {
				complain(a.command, "Node "+node.Name+": "+node.Message)
			}
			return "", errors.New(adopted.Message)
		}
		if left := slices.DeleteFunc(slices.Clone(adoption.Named(wanted)), func(name string) bool { return linked[name] }); len(left) > 0 {
			why := cmp.Or(refusals[pool.Name], model.Condition(pool.Status.Conditions, v1.ConditionReady).Message, "Drover has yet to see the pool")
			waiting = cmp.Or(waiting, fmt.Sprintf("MachineDeployment %s has %s to adopt: %s", pool.Name, explain.Plural(len(left), "Node"), why))
		}
	}
	if waiting != "" || !model.Made(p.cluster) {
		return waiting, nil
	}
	var cluster v1.WorkloadCluster
	if err := a.here.Get(ctx, a.key, &cluster); err != nil {
		return "", err
	}
	// Without the member list Drover could repair nothing.
	members := cluster.Status.ControlPlane.Members
	if len(members) == 0 || slices.ContainsFunc(members, func(member v1.Member) bool { return member.Machine == "" }) {
		return "each member of etcd needs a Machine: " + model.Condition(cluster.Status.Conditions, v1.ConditionControlPlaneReady).Message, nil
	}
	return "", nil
}

// copyOf returns a Secret of the old owner's as one of Drover's.
func (a *adopter) copyOf(secret *corev1.Secret) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: a.key.Namespace, Name: secret.Name}, Type: secret.Type, Data: secret.Data}
}
