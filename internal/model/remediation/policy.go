// Package remediation finds sick Machines and picks the next step of a repair. Replacing one is the pool's
// business: this package only asks for it, so a repair spends the same budget and backoff as all else.
package remediation

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "drover.dev/drover/api/v1"
)

const (
	defaultTimeout   = 5 * time.Minute
	defaultStartup   = 20 * time.Minute
	bareMetalStartup = time.Hour
	// bareMetalReboot is the least that a physical server gets to come back, unless a check sets timeouts.
	bareMetalReboot = 20 * time.Minute
	defaultCooldown = time.Hour
)

// policy is a MachineHealthCheck's spec. Its zero value is the built-in policy.
type policy struct {
	// check is the MachineHealthCheck's name, or "".
	check string
	v1.MachineHealthCheckSpec
}

func (p *policy) conditions() []v1.UnhealthyCondition {
	if len(p.UnhealthyConditions) > 0 {
		return p.UnhealthyConditions
	}
	return []v1.UnhealthyCondition{
		{Type: string(corev1.NodeReady), Status: corev1.ConditionFalse},
		{Type: string(corev1.NodeReady), Status: corev1.ConditionUnknown},
	}
}

// downTimeout is for a Machine that is down in a way that no Node condition shows: the shortest that the
// policy allows a Node not to be Ready.
func (p *policy) downTimeout() time.Duration {
	var timeouts []time.Duration
	for _, condition := range p.conditions() {
		if condition.Type == string(corev1.NodeReady) {
			timeouts = append(timeouts, condition.Timeout.Or(defaultTimeout))
		}
	}
	if len(timeouts) == 0 {
		return defaultTimeout
	}
	return slices.Min(timeouts)
}

// silentTimeout is how long a silent Node is waited for.
func (p *policy) silentTimeout() time.Duration {
	for _, condition := range p.conditions() {
		if condition.Type == string(corev1.NodeReady) && condition.Status == corev1.ConditionUnknown {
			return condition.Timeout.Or(defaultTimeout)
		}
	}
	return p.downTimeout()
}

func (p *policy) startupTimeout(machine *v1.Machine) time.Duration {
	if machine.Spec.Instance.BareMetal() {
		return p.NodeStartupTimeout.Or(bareMetalStartup)
	}
	return p.NodeStartupTimeout.Or(defaultStartup)
}

func (p *policy) allows(action v1.RepairAction) bool {
	return len(p.Actions) == 0 || slices.Contains(p.Actions, action)
}

// limit is how many of that many Machines may be unhealthy with repair going on. It rounds up, so that a
// pool of one is still repaired.
func (p *policy) limit(machines int) int {
	value := intstr.ValueOrDefault(p.MaxUnhealthy, intstr.FromString("40%"))
	limit, _ := intstr.GetScaledValueFromIntOrPercent(value, machines, true) // The schema has checked it.
	return limit
}

// off reports whether maxUnhealthy is an explicit zero.
func (p *policy) off() bool { return p.limit(1) == 0 }

func (p *policy) name() string {
	if p.check == "" {
		return "the built-in policy"
	}
	return "MachineHealthCheck " + p.check
}
