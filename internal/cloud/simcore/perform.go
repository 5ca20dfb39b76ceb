package simcore

// Perform is Front.Handle for a cloud that does not speak HTTP. It counts a call, and runs its effect unless
// its fault comes first. The caller puts the fault in its own protocol's words.
func (c *Cloud) Perform(call Call, effect func()) Fault {
	dials, fault := c.admit(&call)
	if fault == NoFault && dials.Intercept != nil {
		fault = dials.Intercept(call)
	}
	if fault != LoseRequest && fault != FailBefore && fault != Throttle && fault != NotFound {
		effect()
	}
	if dials.Observe != nil {
		dials.Observe(call)
	}
	if dials.Latency > 0 {
		c.Clock.Sleep(dials.Latency)
	}
	return fault
}
