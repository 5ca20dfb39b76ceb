package metal3sim

import (
	"fmt"
	"slices"
	"time"
)

const (
	// retryLimit is the real operator's default.
	retryLimit = 5
	// phase is how long a host shows a failure, and then how long it takes to deprovision.
	phase = time.Minute
)

// trouble is a host's failures with one image.
type trouble struct {
	image image
	// count has the failures that are over, and since is when the one that is not began.
	count int
	since time.Time
	cause string
}

// mayProvision reports whether the host gets its image now, and otherwise says in the status why not. After
// a failure the operator deprovisions, which clears the error, and tries again. At its limit it leaves an
// error on the available host, which only the next image to be tried clears.
func (o *Operator) mayProvision(host *Host, now *status) bool {
	past, at, wanted := o.troubles[host.Name], o.Cloud.Clock.Now(), host.Spec.Image
	if past != nil && !past.since.IsZero() && at.Sub(past.since) >= 2*phase {
		past.count, past.since = past.count+1, time.Time{}
	}
	exhausted := fmt.Sprintf("provisioning failed %d times, retry limit (%[1]d) reached; change image or reset provisioningFailCount to retry", retryLimit)
	switch {
	case past != nil && !past.since.IsZero():
	case wanted == nil:
		if past != nil && past.cause == exhausted {
			past.count, now.ErrorMessage, now.ErrorType = 0, exhausted, "provisioning error"
		} else {
			delete(o.troubles, host.Name)
		}
		return false
	case past != nil && past.image == *wanted && past.count >= retryLimit:
		past.cause = exhausted
		now.ErrorMessage, now.ErrorType, now.FailCount, now.LastImage = exhausted, "provisioning error", past.count, new(past.image)
		return false
	case !o.imageDown && !slices.Contains(o.badHosts, host.Name):
		delete(o.troubles, host.Name)
		return true
	default:
		if past == nil || past.image != *wanted {
			past = &trouble{image: *wanted}
			o.troubles[host.Name] = past
		}
		if past.since, past.cause = at, "Image provisioning failed: no suitable device was found for deployment"; o.imageDown {
			past.cause = "Image provisioning failed: HTTP 503 for " + wanted.URL
		}
	}
	now.LastImage = new(past.image)
	if at.Sub(past.since) < phase {
		now.Provisioning["state"], now.FailCount, now.ErrorMessage, now.ErrorType = "provisioning", past.count, past.cause, "provisioning error"
	} else {
		now.Provisioning["state"], now.FailCount = "deprovisioning", past.count+1
	}
	return false
}
