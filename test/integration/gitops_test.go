package integration

import (
	"os"
	"strings"
	"testing"
	"time"

	lua "github.com/yuin/gopher-lua"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/test/lab"
)

// health is how the two GitOps tools read one version of an object.
type health struct {
	flux kstatus.Status
	argo string
}

var (
	progressing = health{kstatus.InProgressStatus, "Progressing"}
	healthy     = health{kstatus.CurrentStatus, "Healthy"}
	degraded    = health{kstatus.FailedStatus, "Degraded"}
)

func (w *world) healthOf(kind, name string) health {
	w.Helper()
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(v1.GroupVersion.WithKind(kind))
	w.must(admin.Get(w.ctx, model.Key{Namespace: w.namespace, Name: name}, object))
	result, err := kstatus.Compute(object)
	w.must(err)
	return health{flux: result.Status, argo: w.argoHealth(object)}
}

// argoHealth runs the manual's script in the interpreter that Argo CD uses.
func (w *world) argoHealth(object *unstructured.Unstructured) string {
	w.Helper()
	page, err := os.ReadFile("../../docs/gitops.md")
	w.must(err)
	_, script, _ := strings.Cut(string(page), "health.lua: |")
	script, _, _ = strings.Cut(script, "```")
	state := lua.NewState()
	defer state.Close()
	state.SetGlobal("obj", luaValue(state, object.Object))
	w.must(state.DoString(script))
	return state.GetField(state.Get(-1), "status").String()
}

func luaValue(state *lua.LState, value any) lua.LValue {
	switch value := value.(type) {
	case string:
		return lua.LString(value)
	case bool:
		return lua.LBool(value)
	case int64:
		return lua.LNumber(value)
	case []any:
		table := state.NewTable()
		for _, item := range value {
			table.Append(luaValue(state, item))
		}
		return table
	case map[string]any:
		table := state.NewTable()
		for key, field := range value {
			table.RawSetString(key, luaValue(state, field))
		}
		return table
	default:
		return lua.LNil
	}
}

func TestToolsReadEveryKind(t *testing.T) {
	w := newWorld(t)
	w.createBase()
	w.createPool(1)
	w.create(&v1.MachineHealthCheck{ObjectMeta: w.meta("workers"), Spec: v1.MachineHealthCheckSpec{ClusterName: clusterName}})
	objects := map[string]string{
		v1.KindCloudAccount: accountName, v1.KindWorkloadCluster: clusterName, v1.KindMachineDeployment: poolName, v1.KindMachineHealthCheck: "workers",
	}
	for kind, name := range objects {
		equal(w, kind+" before any controller has seen it", w.healthOf(kind, name), progressing)
	}
	w.start()
	w.awaitReady(1)
	w.kubectl("", "wait", "--for=condition=Ready", "--all", "--timeout=2m", "dca,dwc,dmd,dms,dma,dmhc")
	machine := w.machines()[0]
	objects[v1.KindMachine], objects[v1.KindMachineSet] = machine.Name, machine.Spec.SetName
	for kind, name := range objects {
		equal(w, kind, w.healthOf(kind, name), healthy)
	}

	w.editPool(withImage(lab.BrokenImage))
	equal(w, "a pool that was just edited", w.healthOf(v1.KindMachineDeployment, poolName), progressing)
	w.awaitPoolReason(v1.ReasonNodeNotJoined)
	equal(w, "a pool that rolls", w.healthOf(v1.KindMachineDeployment, poolName), progressing)
	w.clock.Jump(11 * time.Minute)
	w.await("the pool to read as failed", func() bool { return w.healthOf(v1.KindMachineDeployment, poolName) == degraded })
}
