package s3

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"time"
)

const (
	// These are real time: they bound I/O, and decide nothing.
	dialTimeout  = 10 * time.Second
	stallTimeout = time.Minute
	// maxReply bounds every reply but an object's own bytes. A full page of a listing takes about 400 KiB.
	maxReply = 4 << 20
)

// newTransport trusts the system's authorities if roots is nil.
func newTransport(roots *x509.CertPool) *http.Transport {
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout: dialTimeout, IdleConnTimeout: 4 * time.Second, DisableCompression: true, MaxResponseHeaderBytes: 64 << 10,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return impatient{conn}, nil
		},
	}
}

// impatient is a connection that fails when nothing has moved for stallTimeout. A large object has no fixed time.
type impatient struct{ net.Conn }

func (c impatient) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout)) // It fails only once closed, and then so does the read.
	return c.Conn.Read(p)
}

func (c impatient) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout))
	return c.Conn.Write(p)
}

// streaming marks the context of a request for an object's bytes.
type streaming struct{}

// limited is an HTTP client that bounds replies, and follows no redirect.
type limited struct{ transport http.RoundTripper }

func (l limited) Do(request *http.Request) (*http.Response, error) {
	response, err := l.transport.RoundTrip(request)
	if err == nil && (response.StatusCode != http.StatusOK || request.Context().Value(streaming{}) == nil) {
		response.Body = http.MaxBytesReader(nil, response.Body, maxReply)
	}
	return response, err
}
