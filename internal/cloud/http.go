package cloud

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"sync/atomic"
	"time"

	"drover.dev/drover/internal/cloud/sanitize"
)

const maxErrorBody = 64 << 10

// NewTransport returns the transport for calls to real clouds.
func NewTransport() http.RoundTripper {
	// HTTP/2 is off because Go's client replays a POST after some stream resets.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		Protocols:           &protocols,
		TLSHandshakeTimeout: 10 * time.Second,
		MaxIdleConnsPerHost: 32,
		// A create written to a connection that the cloud has just closed ends unknown, so we close first.
		IdleConnTimeout: 4 * time.Second,
	}
}

// NewClient returns an HTTP client for an SDK. It follows no redirect, which would send a create twice,
// limits each reply, and records it in the request's Exchange. A non-empty token is sent as a bearer token.
func NewClient(transport http.RoundTripper, token string) *http.Client {
	return &http.Client{
		Transport:     &recorder{next: transport, token: token},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// Exchange is what happened on the wire during one call. SDKs drop much of it.
type Exchange struct {
	// Status is 0 if no reply came.
	Status int
	Header http.Header
	// Body is kept only for a reply that is not a success.
	Body []byte

	transportErr      error
	used              allowance
	dialed, connected atomic.Bool
}

type exchangeKey struct{}

// Record returns a context whose request, if made through NewClient, is recorded in the Exchange.
func Record(ctx context.Context) (context.Context, *Exchange) {
	exchange := &Exchange{}
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { exchange.dialed.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { exchange.connected.Store(true) },
	})
	return context.WithValue(ctx, exchangeKey{}, exchange), exchange
}

// Try records a request, and has classify sort its failure.
func Try[E error](ctx context.Context, classify func(*Exchange, error) E, request func(context.Context) error) error {
	ctx, wire := Record(ctx)
	if err := request(ctx); err != nil {
		return classify(wire, err)
	}
	return nil
}

// Classify sorts a failed call by its HTTP status alone. words is the cloud's message, if the driver
// found one in the body. Drivers first pick out the codes and texts that they know better.
// A nil err stands for a success that lacked what was asked for.
func (e *Exchange) Classify(err error, words string) *Error {
	switch {
	case e.used.exceeded != nil:
		return &Error{Class: Unavailable, Message: e.used.exceeded.Error()}
	case e.Status == 0:
		err = cmp.Or(e.transportErr, err, ErrUnreadable)
		neverSent := e.dialed.Load() && !e.connected.Load()
		return &Error{Class: Unavailable, Refused: neverSent, Unanswered: !neverSent, Message: sanitize.Message("no reply from the cloud: " + err.Error())}
	case e.Status < http.StatusMultipleChoices:
		// The SDK's error may quote the body, and a create's reply holds the root password.
		return &Error{Class: Unavailable, Unanswered: true, Message: fmt.Sprintf("the cloud's reply (HTTP %d) could not be read", e.Status)}
	}
	words = cmp.Or(words, http.StatusText(e.Status))
	failure := &Error{Class: Unavailable, Message: sanitize.Message(fmt.Sprintf("%s (HTTP %d)", words, e.Status))}
	if e.Status < http.StatusBadRequest || e.Status >= http.StatusInternalServerError || e.Status == http.StatusRequestTimeout {
		return failure
	}
	failure.Refused = true
	switch e.Status {
	case http.StatusUnauthorized, http.StatusForbidden:
		failure.Class = Unauthorized
	case http.StatusTooManyRequests:
		failure.Class = Throttled
		if seconds, err := strconv.Atoi(e.Header.Get("Retry-After")); err == nil {
			failure.RetryAfter = time.Duration(min(max(seconds, 0), 3600)) * time.Second
		}
	default:
		failure.Class = Invalid
	}
	return failure
}

// ErrUnreadable stands for a success whose body lacks what the call asked for.
var ErrUnreadable = errors.New("unreadable reply")

type recorder struct {
	next  http.RoundTripper
	token string
}

func (r *recorder) RoundTrip(request *http.Request) (*http.Response, error) {
	if r.token != "" {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+r.token)
	}
	exchange, recording := request.Context().Value(exchangeKey{}).(*Exchange)
	if !recording {
		exchange = &Exchange{}
	}
	if exchange.used.requests++; exchange.used.requests > maxRequests {
		exchange.used.exceeded = errTooManyRequests
		return nil, errTooManyRequests
	}
	response, err := r.next.RoundTrip(request)
	if err != nil {
		exchange.Status, exchange.transportErr = 0, err
		return nil, err
	}
	exchange.Status, exchange.Header = response.StatusCode, response.Header
	if response.StatusCode >= http.StatusMultipleChoices {
		// A body that is cut short still leaves the status, which is enough to classify by.
		body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBody))
		_ = response.Body.Close()
		if r.token != "" {
			body = redact(body, r.token)
		}
		exchange.Body = body
		response.Body = io.NopCloser(bytes.NewReader(body))
	} else {
		response.Body = &limitedBody{ReadCloser: response.Body, used: &exchange.used, lists: &listScanner{}}
	}
	return response, nil
}

// redact hides a token that the cloud quotes back. One too short to be a real token is left alone,
// as it would match ordinary words.
func redact(body []byte, token string) []byte {
	const shortestToken = 12
	if len(token) < shortestToken {
		return body
	}
	return bytes.ReplaceAll(body, []byte(token), []byte("[redacted]"))
}

// Optional leaves a zero value out of an SDK's request.
func Optional[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}
