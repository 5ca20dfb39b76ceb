package remediation

import v1 "drover.dev/drover/api/v1"

// Listed returns the Node conditions that a Machine's check lists. The built-in policy adds nothing to Ready.
func Listed(machine *v1.Machine, checks []v1.MachineHealthCheck) []v1.UnhealthyCondition {
	if p := policyFor(machine, checksFor(machine.Spec.ClusterName, checks)); p != nil {
		return p.UnhealthyConditions
	}
	return nil
}
