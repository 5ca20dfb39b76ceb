package metrics

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/backup"
	"drover.dev/drover/internal/runtime/kube"
)

// readTimeout bounds a scrape's wait for a cache that is still filling.
const readTimeout = 5 * time.Second

var (
	leading  = prometheus.NewDesc("drover_leading", "1 on the replica that runs the controllers, else 0.", nil, nil)
	machines = prometheus.NewDesc("drover_machines",
		"Machines, by phase and by the reason of their Ready condition.", []string{"namespace", "cluster", "phase", "reason"}, nil)
	servers = prometheus.NewDesc("drover_servers",
		"Servers that Machines have, by pool, type and capacity type.", []string{"namespace", "cluster", "pool", "type", "capacity_type"}, nil)
	repairsHeld = prometheus.NewDesc("drover_repairs_held",
		"Unhealthy Machines whose repair a brake holds back.", []string{"namespace", "cluster"}, nil)
	poolsStalled = prometheus.NewDesc("drover_pools_stalled",
		"Pools that have made no progress within their deadline.", []string{"namespace", "cluster"}, nil)
	accountReady = prometheus.NewDesc("drover_account_ready",
		"1 while an account's Ready condition is True, else 0.", []string{"namespace", "account", "reason"}, nil)
	unsettledCreates = prometheus.NewDesc("drover_unsettled_creates",
		"Creates whose outcome is not known, by whether their Machine or their account watches for the instance.", []string{"namespace", "account", "watcher"}, nil)
	orphanedResources = prometheus.NewDesc("drover_orphaned_resources",
		"Ports, volumes and floating IPs that carry Drover's mark but have no Machine.", []string{"namespace", "account"}, nil)
	budgetLeft = prometheus.NewDesc("drover_budget_left",
		"Calls that an account may make at once now.", []string{"namespace", "account"}, nil)
	budgetPace = prometheus.NewDesc("drover_budget_pace_ratio",
		"An account's request rate as a share of its usual one. It is below 1 after a 429.", []string{"namespace", "account"}, nil)
	budgetWaiting = prometheus.NewDesc("drover_budget_waiting_calls",
		"Calls that wait for their turn in an account's budget.", []string{"namespace", "account"}, nil)
	members = prometheus.NewDesc("drover_control_plane_members",
		"Members of a made cluster's etcd, by whether they work.", []string{"namespace", "cluster", "healthy"}, nil)
	planeReady = prometheus.NewDesc("drover_control_plane_ready",
		"1 while a made cluster's ControlPlaneReady condition is True, else 0.", []string{"namespace", "cluster", "reason"}, nil)
	backupAge = prometheus.NewDesc("drover_etcd_backup_age_seconds",
		"The age of a cluster's last verified backup or, if it has none, the time that it has gone without.", []string{"namespace", "cluster"}, nil)
	backupInterval = prometheus.NewDesc("drover_etcd_backup_interval_seconds",
		"The time that is wanted between a cluster's backups.", []string{"namespace", "cluster"}, nil)
	backupFailing = prometheus.NewDesc("drover_etcd_backup_failing",
		"1 while a cluster's BackedUp condition is False, else 0.", []string{"namespace", "cluster"}, nil)
)

// Budget is the state of an account's request budget.
type Budget struct {
	// Left is how many calls may be made at once, and Pace is the rate as a share of the usual one.
	Left, Pace float64
	Waiting    int
}

// Fleet gives the gauges that are counted from the cache at each scrape, so they cost nothing in between and
// no series outlives its object. It runs only on the leader, or sums over the replicas would double.
type Fleet struct {
	Cache client.Reader
	Clock clock.PassiveClock
	// Budget returns false for an account that is not connected.
	Budget func(account model.Key) (Budget, bool)
}

// collector serves the Fleet that started last, as a process has one registry however many managers it runs.
type collector struct{ fleet atomic.Pointer[Fleet] }

var leader = func() *collector {
	c := &collector{}
	metrics.Registry.MustRegister(c)
	return c
}()

// Start implements manager.Runnable.
func (f *Fleet) Start(ctx context.Context) error {
	leader.fleet.Store(f)
	<-ctx.Done()
	leader.fleet.CompareAndSwap(f, nil)
	return nil
}

func (*collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		leading, machines, servers, repairsHeld, poolsStalled, accountReady, unsettledCreates, orphanedResources, budgetLeft, budgetPace, budgetWaiting,
		members, planeReady, backupAge, backupInterval, backupFailing,
	} {
		out <- desc
	}
}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	fleet := c.fleet.Load()
	out <- prometheus.MustNewConstMetric(leading, prometheus.GaugeValue, oneIf(fleet != nil))
	if fleet == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), readTimeout)
	defer cancel()
	counted, err := fleet.count(ctx)
	if err != nil {
		// Missing series would read as a fleet with nothing wrong.
		out <- prometheus.NewInvalidMetric(machines, err)
		return
	}
	for s, value := range counted {
		out <- prometheus.MustNewConstMetric(s.desc, prometheus.GaugeValue, value, s.labels[:s.length]...)
	}
}

type series struct {
	desc   *prometheus.Desc
	labels [5]string
	length int
}

type tally map[series]float64

func (t tally) add(desc *prometheus.Desc, value float64, labels ...string) {
	s := series{desc: desc}
	s.length = copy(s.labels[:], labels)
	t[s] += value
}

func (f *Fleet) count(ctx context.Context) (tally, error) {
	pools, poolsErr := kube.Pools(ctx, f.Cache, "")
	machineList, machinesErr := kube.List[v1.MachineList](ctx, f.Cache, "")
	accounts, accountsErr := kube.List[v1.CloudAccountList](ctx, f.Cache, "")
	clusters, err := kube.List[v1.WorkloadClusterList](ctx, f.Cache, "")
	if err := errors.Join(poolsErr, machinesErr, accountsErr, err); err != nil {
		return nil, err
	}
	t := tally{}
	for i := range machineList.Items {
		t.addMachine(&machineList.Items[i])
	}
	for i := range clusters.Items {
		t.addControlPlane(&clusters.Items[i])
		t.addBackups(&clusters.Items[i], f.Clock.Now())
	}
	for _, pool := range pools {
		t.add(poolsStalled, oneIf(model.Condition(pool.PoolStatus().Conditions, v1.ConditionStalled).IsTrue()), pool.GetNamespace(), pool.PoolSpec().ClusterName)
	}
	for i := range accounts.Items {
		account := &accounts.Items[i]
		t.addAccount(account)
		if budget, connected := f.Budget(model.KeyOf(account)); connected {
			t.add(budgetLeft, budget.Left, account.Namespace, account.Name)
			t.add(budgetPace, budget.Pace, account.Namespace, account.Name)
			t.add(budgetWaiting, float64(budget.Waiting), account.Namespace, account.Name)
		}
	}
	return t, nil
}

func (t tally) addMachine(m *v1.Machine) {
	phase, reason := m.Status.Phase, model.Condition(m.Status.Conditions, v1.ConditionReady).Reason
	if phase == "" {
		phase, reason = v1.PhasePending, v1.ReasonConnecting
	}
	t.add(machines, 1, m.Namespace, m.Spec.ClusterName, string(phase), reason)
	if attempt := m.Spec.Attempt; attempt != nil && attempt.Outcome == v1.OutcomeAccepted && m.Status.FailureReason != v1.ReasonInstanceLost {
		t.add(servers, 1, m.Namespace, m.Spec.ClusterName, model.PoolOf(m).Name, attempt.Placement.Type, string(cmp.Or(attempt.Placement.CapacityType, v1.OnDemand)))
	}
	t.add(repairsHeld, oneIf(m.Status.Repair != nil && m.Status.Repair.HeldBy != "" && !model.Deleting(m)), m.Namespace, m.Spec.ClusterName)
	if attempt := m.Spec.Attempt; attempt != nil && attempt.Outcome == v1.OutcomeUnknown {
		t.add(unsettledCreates, 1, m.Namespace, m.Spec.AccountName, "machine")
	}
}

func (t tally) addAccount(a *v1.CloudAccount) {
	if ready := model.Condition(a.Status.Conditions, v1.ConditionReady); !ready.None() {
		t.add(accountReady, oneIf(ready.IsTrue()), a.Namespace, a.Name, ready.Reason)
	}
	t.add(unsettledCreates, 0, a.Namespace, a.Name, "machine")
	t.add(unsettledCreates, float64(len(a.Status.UnsettledCreates)), a.Namespace, a.Name, "account")
	t.add(orphanedResources, float64(a.Status.OrphanedResourceCount), a.Namespace, a.Name)
}

func (t tally) addControlPlane(c *v1.WorkloadCluster) {
	ready := model.Condition(c.Status.Conditions, v1.ConditionControlPlaneReady)
	if ready.None() || model.Deleting(c) {
		return
	}
	t.add(planeReady, oneIf(ready.IsTrue()), c.Namespace, c.Name, ready.Reason)
	t.add(members, 0, c.Namespace, c.Name, "true")
	t.add(members, 0, c.Namespace, c.Name, "false")
	for _, member := range c.Status.ControlPlane.Members {
		t.add(members, 1, c.Namespace, c.Name, strconv.FormatBool(member.Problem == ""))
	}
}

func (t tally) addBackups(c *v1.WorkloadCluster, now time.Time) {
	if backup.Wanted(c) {
		t.add(backupAge, backup.Age(c, now).Seconds(), c.Namespace, c.Name)
		t.add(backupInterval, backup.Interval(backup.SettingsOf(c)).Seconds(), c.Namespace, c.Name)
		t.add(backupFailing, oneIf(model.Condition(c.Status.Conditions, v1.ConditionBackedUp).IsFalse()), c.Namespace, c.Name)
	}
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
