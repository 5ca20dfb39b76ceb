package lab

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/rest"
)

// Tap is how a Proxy meddles with the traffic to an API server. Any field may be nil, and any may block.
type Tap struct {
	// Open counts the requests under way, other than watches.
	Open *atomic.Int64
	// Before runs before a request is passed on. If it returns false, the connection is cut instead.
	Before func(request *http.Request, body []byte) bool
	// After runs once the API server has answered, before the client hears. False cuts the connection.
	After func(request *http.Request, body []byte, status int) bool
	// Stream runs before each piece of a watch is passed on.
	Stream func(request *http.Request)
	// Rewrite may change a request's body, as a mutating webhook would change its object.
	Rewrite func(request *http.Request, body []byte) []byte
}

// Proxy stands between a client and an API server, under the server's own certificate.
type Proxy struct {
	server *httptest.Server

	mu  sync.Mutex
	tap Tap
}

// Stranger returns a configuration without credentials, and with connections of its own. The API server ends a connection
// after a request that it cannot authenticate, which would fail other tests' requests on it.
func Stranger(config *rest.Config) *rest.Config {
	stranger := rest.AnonymousClientConfig(config)
	// client-go shares connections between configurations whose CA has the same bytes.
	stranger.CAData = slices.Concat(config.CAData, []byte(rand.Text()+"\n"))
	return stranger
}

// NewProxy starts a proxy that meddles with nothing.
func (c *ControlPlane) NewProxy() (*Proxy, error) {
	certificate, err := tls.LoadX509KeyPair(c.path("server.crt"), c.path("server.key"))
	if err != nil {
		return nil, err
	}
	target, err := url.Parse(c.Admin.Host)
	if err != nil {
		return nil, err
	}
	upstream, err := rest.TransportFor(Stranger(c.Admin))
	if err != nil {
		return nil, err
	}
	p, quiet := &Proxy{}, log.New(io.Discard, "", 0)
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		tap := p.current()
		if tap.Open != nil && request.URL.Query().Get("watch") != "true" {
			tap.Open.Add(1)
			defer tap.Open.Add(-1)
		}
		if tap.Before != nil && !tap.Before(request, body) {
			panic(http.ErrAbortHandler)
		}
		if tap.Rewrite != nil {
			body = tap.Rewrite(request, body)
		}
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		// A 401 ends the connection, and what the server had not begun must be sent again.
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		(&httputil.ReverseProxy{
			Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: upstream, FlushInterval: -1, ErrorLog: quiet,
			ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
			ModifyResponse: func(response *http.Response) error {
				if tap.After != nil && !tap.After(request, body, response.StatusCode) {
					return context.Canceled
				}
				if request.URL.Query().Get("watch") == "true" {
					response.Body = stream{ReadCloser: response.Body, proxy: p, request: request}
				}
				return nil
			},
		}).ServeHTTP(w, request)
	}))
	p.server.Config.ErrorLog = quiet
	p.server.TLS, p.server.EnableHTTP2 = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}, true
	p.server.StartTLS()
	return p, nil
}

type stream struct {
	io.ReadCloser
	proxy   *Proxy
	request *http.Request
}

func (s stream) Read(buffer []byte) (int, error) {
	n, err := s.ReadCloser.Read(buffer)
	if hold := s.proxy.current().Stream; hold != nil {
		hold(s.request)
	}
	return n, err
}

// Set replaces the tap.
func (p *Proxy) Set(tap Tap) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tap = tap
}

func (p *Proxy) current() Tap {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.tap
}

// Through returns the configuration with the proxy as its server.
func (p *Proxy) Through(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.Host = p.server.URL
	return config
}

// Cut closes every open connection.
func (p *Proxy) Cut() { p.server.CloseClientConnections() }

// Close stops the proxy.
func (p *Proxy) Close() { _ = p.server.Config.Close() }
