package cloud

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/sanitize"
)

// Class sorts errors by what the caller should do about them.
type Class string

// The classes of error.
const (
	// Unavailable is a failure that may pass by itself.
	Unavailable Class = "Unavailable"
	// Invalid needs a changed spec.
	Invalid Class = "Invalid"
	// NoCapacity may work in another placement.
	NoCapacity Class = "NoCapacity"
	// OverQuota needs a higher limit or fewer instances.
	OverQuota Class = "OverQuota"
	// Unauthorized needs other credentials.
	Unauthorized Class = "Unauthorized"
	// Throttled asks the whole account to slow down.
	Throttled Class = "Throttled"
	// NotFound is the cloud's own word that an instance does not exist.
	NotFound Class = "NotFound"
	// Busy means that the instance is locked for now.
	Busy Class = "Busy"
)

// Reason is the condition reason that reports the class.
func (c Class) Reason() string {
	switch c {
	case Invalid:
		return v1.ReasonInvalidConfiguration
	case NoCapacity:
		return v1.ReasonInsufficientCapacity
	case OverQuota:
		return v1.ReasonQuotaExceeded
	case Unauthorized:
		return v1.ReasonUnauthorized
	case Throttled:
		return v1.ReasonThrottled
	default:
		return v1.ReasonCloudUnavailable
	}
}

// Error is a classified failure of one call.
type Error struct {
	Class Class
	// Refused is true when the call is proven to have had no effect.
	Refused bool
	// Unanswered is true when the request that would have had an effect went out, and no readable reply came.
	Unanswered bool
	// Final is true when a refusal also proves that no earlier create of the attempt had any, or will.
	Final bool
	// Ambient is true when only the credentials of Drover's own process can reach the account.
	Ambient bool
	// Message is safe to show and to log.
	Message string
	// RetryAfter is how long the cloud asked us to wait, if it did.
	RetryAfter time.Duration
	// Fault, on a NotFound, is why the cloud itself removed an instance that it had failed to start.
	Fault Class
}

func (e *Error) Error() string { return e.Message }

// OrNil returns e as an error, which is nil if e is.
func (e *Error) OrNil() error {
	if e == nil {
		return nil
	}
	return e
}

// Refusal is an error for a call that is proven to have had no effect.
func Refusal(class Class, message string) *Error {
	return &Error{Class: class, Refused: true, Message: sanitize.Message(message)}
}

// Invalidf is a Refusal of something that needs a changed spec.
func Invalidf(format string, arguments ...any) error {
	return Refusal(Invalid, fmt.Sprintf(format, arguments...))
}

// Unsent marks a failure that came before the request that would have had an effect.
func Unsent(err error) error {
	failure := Classify(err)
	failure.Refused, failure.Unanswered = true, false
	return failure
}

// Advise puts what to do about the error before the cloud's words.
func (e *Error) Advise(advice string) {
	e.Message = sanitize.Message(advice + "; the cloud says: " + e.Message)
}

// Classify returns err as an *Error. One that no driver classified has an unknown outcome.
func Classify(err error) *Error {
	if err == nil {
		return nil
	}
	if classified, ok := errors.AsType[*Error](err); ok {
		return classified
	}
	return &Error{Class: Unavailable, Message: sanitize.Message(err.Error())}
}

// Is reports whether err is of the class.
func Is(err error, class Class) bool {
	return err != nil && Classify(err).Class == class
}

// Says reports whether a cloud's words hold one of the texts, which are in lower case.
func Says(words string, texts ...string) bool {
	lower := strings.ToLower(words)
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(lower, text) })
}

// UnlessOff drops a cloud's refusal to power off an instance that is off. Clouds have no code for that, and
// their words for it vary, so a lookup decides.
func UnlessOff(ctx context.Context, driver Driver, id string, err error) error {
	if Is(err, Invalid) || Is(err, Busy) {
		if instance, unseen := driver.Get(ctx, id); unseen == nil && instance.State == Stopped {
			return nil
		}
	}
	return err
}
