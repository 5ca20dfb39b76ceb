package integration

import (
	"context"
	"flag"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/revision"
	"drover.dev/drover/internal/runtime/kube"
	"drover.dev/drover/internal/runtime/random"
	"drover.dev/drover/test/lab"
)

const fixtures = "testdata/upgrade"

var recordAs = flag.String("record-upgrade", "", "first record this version's objects in a new folder of that name in "+fixtures)

// fixture is a pool of one Machine on one cloud, as some version of Drover stored it. The objects are untyped,
// so that they reach the API server as they were written, whatever today's types say.
type fixture struct {
	Revision string                       `json:"revision"`
	Servers  []simcore.Server             `json:"servers"`
	Objects  []*unstructured.Unstructured `json:"objects"`
}

// site is one cloud of a world that has all six. Its account, cluster and pool take its name.
type site struct {
	testCloud
	core     *simcore.Cloud
	endpoint string
}

func (w *world) sites() (sites []site) {
	for _, on := range []testCloud{vultrCloud, openStack, digitalOcean, hetznerCloud, awsCloud, metal3Hosts} {
		// Stored instance ids must not be those of another test's servers.
		s := site{testCloud: on, core: simcore.New(w.clock, random.New())}
		if on.api != nil {
			api := httptest.NewServer(on.api(s.core))
			w.Cleanup(api.Close)
			s.endpoint = api.URL
			w.create(&corev1.Secret{ObjectMeta: w.meta(s.name), StringData: s.secret(simcore.Token)})
		}
		sites = append(sites, s)
	}
	return sites
}

// surroundings pairs what differs from run to run with what stands for it in a fixture.
func (w *world) surroundings(s site) map[string]string {
	system, err := kube.Find[corev1.Namespace](w.ctx, admin, model.Key{Name: metav1.NamespaceSystem})
	w.must(err)
	return map[string]string{"$NAMESPACE": w.namespace, "$CLUSTER_UID": string(system.UID), "$ENDPOINT": s.endpoint}
}

func TestObjectsOfEarlierVersionsChangeNothing(t *testing.T) {
	t.Parallel()
	if *recordAs != "" {
		t.Run("record", func(t *testing.T) { newWorldOn(t, vultrCloud).record(filepath.Join(fixtures, *recordAs)) })
	}
	versions, err := os.ReadDir(fixtures)
	if err != nil || len(versions) == 0 {
		t.Fatalf("no fixtures: %v", err)
	}
	for _, version := range versions {
		t.Run(version.Name(), func(t *testing.T) { newWorldOn(t, vultrCloud).upgradeFrom(filepath.Join(fixtures, version.Name())) })
	}
}

func (w *world) upgradeFrom(folder string) {
	sites, revisions := w.sites(), map[string]string{}
	for _, s := range sites {
		revisions[s.name] = w.load(filepath.Join(folder, s.name+".yaml"), s)
	}
	names, sets, hosts := w.machineNames(), len(w.sets()), w.hostSpecs()
	w.start()
	// Stored status already reads Ready, so an edit must show that each pool, Machine and Node is found.
	for _, s := range sites {
		edit(w, s.name, func(pool *v1.MachineDeployment) { pool.Spec.Template.Spec.NodeLabels = v1.Labels{"upgraded": "yes"} })
	}
	w.await("the edit to reach every Node", func() bool {
		return !slices.ContainsFunc(names, func(name string) bool { return w.node(name) == nil || w.node(name).Labels["upgraded"] == "" })
	})
	w.advance(30*time.Minute, 6*time.Minute)

	sameNames(w, "Machines", w.machineNames(), names)
	equal(w, "MachineSets", len(w.sets()), sets)
	equal(w, "Metal3's hosts", w.hostSpecs(), hosts)
	for _, machine := range w.machines() {
		equal(w, machine.Name+": revision", revision.Of(machine.Spec.Blueprint).Whole, revisions[machine.Spec.AccountName])
		labels := w.node(machine.Name).Labels
		equal(w, machine.Name+": its Node's labels", labels[v1.LabelPool]+" "+labels[corev1.LabelInstanceTypeStable], machine.Spec.DeploymentName+" "+machine.Spec.Attempt.Placement.Type)
		equal(w, machine.Name+": taken for restored", machine.Status.RestoredAt != nil, false)
		for _, kind := range []string{v1.ConditionReady, v1.ConditionUpToDate} {
			equal(w, machine.Name+": "+kind, model.Condition(machine.Status.Conditions, kind).Status, metav1.ConditionTrue)
		}
	}
	for _, s := range sites {
		status := get[v1.CloudAccount](w, s.name).Status
		equal(w, s.name+": account, instances and orphans", fmt.Sprint(ready(status.Conditions).Reason, " ", status.Instances, status.OrphanCount), "Ready 1 0")
		equal(w, s.name+": listed", s.api == nil || s.core.Calls(simcore.OpList) > 0, true)
		equal(w, s.name+": calls that change a server", s.core.Calls(simcore.OpCreate, simcore.OpReplay, simcore.OpDelete, simcore.OpPower), 0)
	}
}

func (w *world) stored(apiVersion, kind string) []unstructured.Unstructured {
	w.Helper()
	var list unstructured.UnstructuredList
	list.SetAPIVersion(apiVersion)
	list.SetKind(kind + "List")
	w.must(admin.List(w.ctx, &list, client.InNamespace(w.namespace)))
	return list.Items
}

func (w *world) hostSpecs() (specs string) {
	for _, host := range w.stored("metal3.io/v1alpha1", "BareMetalHost") {
		specs += fmt.Sprint(host.GetAnnotations(), host.Object["spec"])
	}
	return specs
}

// load stores a fixture's objects, and returns its revision. An upgrade keeps UIDs and the API server picks
// them, so each is replaced wherever it stands.
func (w *world) load(path string, s site) string {
	content, err := os.ReadFile(path)
	w.must(err)
	text := string(content)
	for name, value := range w.surroundings(s) {
		text = strings.ReplaceAll(text, name, value)
	}
	read := func() (f fixture) {
		w.must(yaml.UnmarshalStrict([]byte(text), &f))
		return f
	}
	for _, server := range read().Servers {
		s.core.Plant(server)
		// The clock that recorded it may have been ahead of this one.
		w.clock.Jump(max(server.Booted.Sub(w.clock.Now()), 0))
	}
	for i := range read().Objects {
		object := read().Objects[i]
		earlier, status := string(object.GetUID()), object.Object["status"]
		w.must(admin.Create(w.ctx, object, client.FieldValidation(metav1.FieldValidationStrict)))
		text = strings.ReplaceAll(text, earlier, string(object.GetUID()))
		if object.GetAnnotations()[v1.AnnotationUID] == earlier {
			model.Stamp(object)
			w.must(admin.Update(w.ctx, object))
		}
		object.Object["status"] = status
		w.must(admin.Status().Update(w.ctx, object, client.FieldValidation(metav1.FieldValidationStrict)))
		if object.GetKind() == "Node" {
			w.Cleanup(func() { w.must(client.IgnoreNotFound(admin.Delete(context.Background(), object))) })
		}
	}
	return read().Revision
}

// record brings a pool up on each cloud, and writes what is stored then. It overwrites nothing.
func (w *world) record(folder string) {
	w.must(os.MkdirAll(fixtures, 0o750))
	w.must(os.Mkdir(folder, 0o750))
	sites := w.sites()
	w.start()
	for _, s := range sites {
		account := &v1.CloudAccount{ObjectMeta: w.meta(s.name), Spec: v1.CloudAccountSpec{Provider: s.provider}}
		if s.api != nil {
			account.Spec.Endpoint, account.Spec.SecretRef = s.endpoint, &v1.SecretRef{Name: s.name}
		} else {
			operator, _ := newRack(w, s.core, w.namespace)
			go operator.Run(w.ctx)
		}
		go (&lab.Kubelets{Cloud: s.core, Plane: plane}).Run(w.ctx)
		w.create(account, &v1.WorkloadCluster{ObjectMeta: w.meta(s.name), Spec: v1.WorkloadClusterSpec{Local: true}})
		w.createPool(1, func(pool *v1.MachineDeployment) {
			pool.Name, pool.Spec.ClusterName, pool.Spec.Template.Spec.AccountName = s.name, s.name, s.name
			pool.Spec.Template.Spec.Instance = *s.instance.DeepCopy()
		})
	}
	for _, s := range sites {
		w.await(s.name+" to be Ready", func() bool { return ready(get[v1.MachineDeployment](w, s.name).Status.Conditions).IsTrue() })
	}
	w.advance(2*time.Second, time.Second)
	w.stop()
	for _, s := range sites {
		content, err := yaml.Marshal(w.fixtureOf(s))
		w.must(err)
		text := string(content)
		for name, value := range w.surroundings(s) {
			if value != "" {
				text = strings.ReplaceAll(text, value, name)
			}
		}
		w.must(os.WriteFile(filepath.Join(folder, s.name+".yaml"), []byte("# Recorded by upgrade_test.go. Never edit it: every later version must load it as it is.\n"+text), 0o600))
		w.delete(w.node(s.core.Live()[0].Name))
	}
}

func (w *world) fixtureOf(s site) fixture {
	server := s.core.Live()[0]
	server.UserData, server.Request = nil, nil
	f := fixture{Revision: revision.Of(get[v1.Machine](w, server.Name).Spec.Blueprint).Whole, Servers: []simcore.Server{server}}
	// Each comes after those whose UIDs it holds.
	ours := v1.GroupVersion.String()
	for _, kind := range [][2]string{
		{ours, v1.KindCloudAccount}, {ours, v1.KindWorkloadCluster}, {ours, v1.KindMachineDeployment}, {ours, v1.KindMachineSet},
		{"v1", "Node"}, {ours, v1.KindMachine}, {"metal3.io/v1alpha1", "BareMetalHost"},
	} {
		for _, object := range w.stored(kind[0], kind[1]) {
			consumer, _, _ := unstructured.NestedString(object.Object, "spec", "consumerRef", "name")
			if name := object.GetName(); name == s.name || name == server.Name || consumer == server.Name || object.GetLabels()[v1.LabelDeployment] == s.name {
				object.SetResourceVersion("")
				object.SetManagedFields(nil)
				f.Objects = append(f.Objects, &object)
			}
		}
	}
	return f
}
