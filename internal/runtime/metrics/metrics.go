// Package metrics declares Drover's Prometheus metrics. No label names a Machine or an instance.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"drover.dev/drover/internal/model"
)

var factory = promauto.With(metrics.Registry)

var repairActions = []string{"start", "reboot", "power-off", "replace"}

// The metrics that are kept up as things happen. Those that are counted at a scrape come from a Fleet.
var (
	CloudCalls = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "drover_cloud_calls_total", Help: "Calls to a cloud, by operation and outcome.",
	}, []string{"provider", "operation", "outcome"})

	InventoryTimestamp = factory.NewGaugeVec(prometheus.GaugeOpts{
		Name: "drover_inventory_timestamp_seconds", Help: "When the last complete listing of an account began.",
	}, []string{"namespace", "account"})

	Orphans = factory.NewGaugeVec(prometheus.GaugeOpts{
		Name: "drover_orphans", Help: "Instances that carry Drover's tags but have no Machine.",
	}, []string{"namespace", "account"})

	ClusterReachable = factory.NewGaugeVec(prometheus.GaugeOpts{
		Name: "drover_cluster_reachable", Help: "1 while a workload cluster answers, else 0.",
	}, []string{"namespace", "cluster"})

	Repairs = factory.NewCounterVec(prometheus.CounterOpts{
		Name: "drover_repairs_total", Help: "Servers started, rebooted or powered off, and Machines handed over for replacement, for their health.",
	}, []string{"namespace", "cluster", "action"})

	TimeToReady = factory.NewHistogram(prometheus.HistogramOpts{
		Name: "drover_machine_time_to_ready_seconds", Help: "Time from a Machine's successful create to its first being Ready.",
		Buckets: prometheus.ExponentialBuckets(4, 2, 11),
	})
)

// TrackRepairs starts a cluster's counts at zero, without which a rate would miss the first repair.
func TrackRepairs(cluster model.Key) {
	for _, action := range repairActions {
		Repairs.WithLabelValues(cluster.Namespace, cluster.Name, action)
	}
}

// ForgetRepairs drops the counts of a cluster that is gone.
func ForgetRepairs(cluster model.Key) {
	for _, action := range repairActions {
		Repairs.DeleteLabelValues(cluster.Namespace, cluster.Name, action)
	}
}
