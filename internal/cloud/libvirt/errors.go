package libvirt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	virt "github.com/digitalocean/go-libvirt"

	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/sanitize"
)

// is reports whether err is the daemon's own word, with one of those codes.
func is(err error, codes ...virt.ErrorNumber) bool {
	said, fromDaemon := errors.AsType[virt.Error](err)
	return fromDaemon && slices.Contains(codes, virt.ErrorNumber(said.Code)) //nolint:gosec // libvirt sends a signed number.
}

func mentions(err error, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(err.Error(), phrase) })
}

// answered reports whether the daemon has finished with a request that failed. virtproxyd passes on the
// errors of its own connection to the daemon behind it, and those leave that open.
func answered(err error) bool {
	_, fromDaemon := errors.AsType[virt.Error](err)
	return fromDaemon && !is(err, virt.ErrRPC) && !mentions(err, "End of file while reading data", "Cannot recv data", "Cannot write data", "client socket is closed")
}

// classify names the host in an error. It is a refusal unless the host may have been changed.
func (h *host) classify(err error, changed bool) *cloud.Error {
	class, words := cloud.Unavailable, err.Error()
	own, isOwn := errors.AsType[*cloud.Error](err)
	switch {
	case isOwn:
		class, words = own.Class, own.Message
	case errors.Is(err, context.DeadlineExceeded):
		words = "it did not answer in time"
	case errors.Is(err, virt.ErrInterrupted):
		words = "the connection ended before libvirt had answered"
	case answered(err):
		class = classOf(err)
	}
	// The field comes first, where the check command looks for it.
	message := fmt.Sprintf("host %s: %s", h.name, words)
	if isOwn && strings.HasPrefix(words, "instance.") {
		message = fmt.Sprintf("%s (host %s)", words, h.name)
	}
	return &cloud.Error{Class: class, Refused: !changed, Unanswered: changed && !isOwn && !answered(err), Message: sanitize.Message(message)}
}

// classOf never says NotFound, as only a look at every host can show that.
func classOf(err error) cloud.Class {
	switch {
	case is(err, virt.ErrAuthFailed, virt.ErrAuthCancelled, virt.ErrAuthUnavailable, virt.ErrAccessDenied, virt.ErrOperationDenied):
		return cloud.Unauthorized
	case is(err, virt.ErrNoMemory), mentions(err, "Cannot allocate memory", "No space left on device"):
		return cloud.NoCapacity
	case mentions(err, "Disk quota exceeded"):
		return cloud.OverQuota
	case is(err, virt.ErrOperationTimeout, virt.ErrResourceBusy), mentions(err, "asynchronous jobs running", "still being allocated"):
		return cloud.Busy
	case is(err, virt.ErrNoDomain, virt.ErrNoConnect):
		return cloud.Unavailable
	default:
		return cloud.Invalid
	}
}
