package bootstrap

import (
	"cmp"
	"encoding/json"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	kubeletconfig "k8s.io/kubelet/config/v1beta1"
	"k8s.io/utils/ptr"

	v1 "drover.dev/drover/api/v1"
)

// Reservations are what a kubelet keeps from pods, as far as its Machine's bootstrap says.
type Reservations struct {
	// MaxPods is "" for the default.
	MaxPods                string
	kube, system, eviction map[string]string
}

// ReservationsOf reads the kubelet's configuration, and the flags that override it. The bootstrap may be nil.
func ReservationsOf(bootstrap *v1.Bootstrap) Reservations {
	var config kubeletconfig.KubeletConfiguration
	kubeadm := ptr.Deref(ptr.Deref(bootstrap, v1.Bootstrap{}).Kubeadm, v1.KubeadmBootstrap{})
	if kubeadm.KubeletConfiguration != nil {
		_ = json.Unmarshal(kubeadm.KubeletConfiguration.Raw, &config) // A bad one makes no server.
	}
	flag := func(name, separator string, configured map[string]string) map[string]string {
		if kubeadm.KubeletExtraArgs[name] == "" {
			return configured
		}
		values := map[string]string{}
		for pair := range strings.SplitSeq(kubeadm.KubeletExtraArgs[name], ",") {
			key, value, _ := strings.Cut(pair, separator)
			values[strings.TrimSpace(key)] = strings.TrimSpace(value)
		}
		return values
	}
	r := Reservations{
		kube: flag("kube-reserved", "=", config.KubeReserved), system: flag("system-reserved", "=", config.SystemReserved),
		eviction: flag("eviction-hard", "<", config.EvictionHard),
	}
	if flagged, _ := strconv.Atoi(kubeadm.KubeletExtraArgs["max-pods"]); cmp.Or(flagged, int(config.MaxPods)) > 0 {
		r.MaxPods = strconv.Itoa(cmp.Or(flagged, int(config.MaxPods)))
	}
	return r
}

// Left returns how much of a Node's capacity is allocatable, in cores or bytes.
func (r Reservations) Left(name corev1.ResourceName, capacity float64) float64 {
	threshold := map[corev1.ResourceName]string{
		corev1.ResourceMemory:           cmp.Or(r.eviction["memory.available"], "100Mi"),
		corev1.ResourceEphemeralStorage: cmp.Or(r.eviction["nodefs.available"], "10%"),
	}[name]
	left := capacity
	for _, amount := range []string{r.kube[string(name)], r.system[string(name)], threshold} {
		number, isShare := strings.CutSuffix(amount, "%")
		switch quantity, err := resource.ParseQuantity(number); {
		case err != nil:
		case isShare:
			left -= capacity * quantity.AsApproximateFloat64() / 100
		default:
			left -= quantity.AsApproximateFloat64()
		}
	}
	return min(max(left, 0), capacity)
}
