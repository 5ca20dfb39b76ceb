//go:build e2e

package libvirt

import (
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"drover.dev/drover/test/lab"
)

const (
	proxyPort  = "3128"
	mirrorHost = "mirror.invalid"
)

// servePackages runs a proxy that knows one host, the mirror, and counts the packages fetched through it.
func servePackages(t *testing.T, repository string) *atomic.Int32 {
	t.Helper()
	listener, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", net.JoinHostPort(hostAddress, proxyPort))
	must(t, err)
	minor := lab.KubernetesVersion[:strings.LastIndex(lab.KubernetesVersion, ".")]
	files := http.StripPrefix("/k8s/core:/stable:/v"+minor+"/deb", http.FileServer(http.Dir(repository)))
	var fetched atomic.Int32
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Host != mirrorHost {
			http.NotFound(w, request)
			return
		}
		if strings.HasSuffix(request.URL.Path, ".deb") {
			fetched.Add(1)
		}
		files.ServeHTTP(w, request)
	})}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return &fetched
}
