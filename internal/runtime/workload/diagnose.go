package workload

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/model"
)

var errUnusable = errors.New("the kubeconfig cannot be used")

// diagnose names the step at which reaching a cluster fails.
func diagnose(err error, server string) model.Cause {
	cause := func(reason, step string) model.Cause {
		detail := err
		if inURL, ok := errors.AsType[*url.Error](err); ok {
			detail = inURL.Err
		}
		return model.Cause{Reason: reason, Message: sanitize.Message(fmt.Sprintf("%s %s: %v", step, server, detail))}
	}
	_, dns := errors.AsType[*net.DNSError](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	operation, network := errors.AsType[*net.OpError](err)
	switch text := err.Error(); {
	case errors.Is(err, errUnusable):
		return cause(v1.ReasonInvalidKubeconfig, "cannot make a client for")
	case apierrors.IsUnauthorized(err), strings.Contains(text, "remote error: tls:") && strings.Contains(text, "certificate"):
		return cause(v1.ReasonCredentialsRejected, "the credentials, which may have expired, were rejected by")
	case apierrors.IsForbidden(err):
		return cause(v1.ReasonPermissionDenied, "the credentials lack a permission at")
	case dns:
		return cause(v1.ReasonDNSFailed, "DNS lookup failed for")
	case network && operation.Op == "dial":
		return cause(v1.ReasonConnectFailed, "no TCP connection to")
	case errors.Is(err, context.DeadlineExceeded), strings.Contains(text, "handshake timeout"):
		// Which of the two deadlines fires first is chance, so neither is quoted.
		return model.Cause{Reason: v1.ReasonNoAnswer, Message: sanitize.Message(fmt.Sprintf("no answer from %s within %s", server, probeTimeout))}
	case untrusted, strings.Contains(text, "tls:"), strings.Contains(text, "HTTP response to HTTPS client"):
		return cause(v1.ReasonTLSFailed, "TLS failed with")
	default:
		return cause(v1.ReasonNoAnswer, "no usable answer from")
	}
}

// CauseOf says why a call failed. It is empty for an error that trying again should cure,
// and for silence, which the connection itself reports.
func CauseOf(err error) model.Cause {
	var status apierrors.APIStatus
	switch {
	case !errors.As(err, &status), apierrors.IsConflict(err), apierrors.IsNotFound(err):
		return model.Cause{}
	case apierrors.IsForbidden(err):
		return model.Cause{Reason: v1.ReasonPermissionDenied, Message: sanitize.Message(err.Error())}
	case apierrors.IsInvalid(err):
		return model.Cause{Reason: v1.ReasonInvalidConfiguration, Message: sanitize.Message(err.Error())}
	default:
		return model.Cause{Reason: v1.ReasonClusterUnreachable, Message: sanitize.Message(err.Error())}
	}
}
