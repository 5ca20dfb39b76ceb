package metal3sim

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"drover.dev/drover/internal/cloud/simcore"
)

const powerOn, powerOff = `"spec":{"online":true}`, `"spec":{"online":false}`

var namespaced = regexp.MustCompile(`/namespaces/[^/]+/`)

// Front puts simcore's dials before the API server, so that a claim can be lost like any cloud's create.
// It passes every request on to the operator's namespace, with the given access.
func (o *Operator) Front(access *rest.Config) (http.Handler, error) {
	target, err := url.Parse(access.Host)
	if err != nil {
		return nil, err
	}
	transport, err := rest.TransportFor(access)
	if err != nil {
		return nil, err
	}
	proxy := &httputil.ReverseProxy{
		Transport: transport, FlushInterval: -1,
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.URL.Path, r.Out.URL.RawPath = namespaced.ReplaceAllString(r.Out.URL.Path, "/namespaces/"+o.Namespace+"/"), ""
			r.Out.Header.Del("Authorization")
			r.Out.Header.Del("Accept-Encoding")
		},
	}
	failure := func(status int) simcore.Reply {
		return simcore.JSON(status, metav1.Status{Message: http.StatusText(status)})
	}
	front := simcore.Front{Cloud: o.Cloud, Error: failure}
	forward := func(r *http.Request, call simcore.Call) simcore.Reply {
		if call.Op == simcore.OpDelete && o.Cloud.Dials().Locked {
			return failure(http.StatusConflict)
		}
		if words := admit(call); words != "" {
			return simcore.JSON(http.StatusForbidden, metav1.Status{Message: `admission webhook "baremetalhost.metal3.io" denied the request: ` + words})
		}
		if o.Cloud.Dials().Amnesia && strings.Contains(r.URL.Path, "/baremetalhosts") {
			return noHosts(call, path.Base(r.URL.Path))
		}
		// A request that was held lands even though its sender has gone.
		ctx := context.WithoutCancel(r.Context())
		r = r.Clone(ctx)
		r.Body = io.NopCloser(bytes.NewReader(call.Body))
		// Another client's 401 ends the shared connection, and what the server had not begun must be sent again.
		r.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(call.Body)), nil }
		reply := httptest.NewRecorder()
		// With a step before each read and after each write, tests need not wait for Run.
		if r.Method == http.MethodGet {
			_ = o.Step(ctx)
		}
		proxy.ServeHTTP(reply, r)
		if r.Method == http.MethodPatch {
			if o.current.Store(false); reply.Code == http.StatusOK && bytes.Contains(call.Body, []byte(powerOn)) {
				o.powerOn(path.Base(r.URL.Path))
			}
			_ = o.Step(ctx)
		}
		return simcore.Reply{Status: reply.Code, Body: reply.Body.Bytes()}
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("watch") {
			proxy.ServeHTTP(w, r)
			return
		}
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		front.Handle(opOf(r, body), forward)(w, r)
	}), nil
}

// noHosts is the answer of an API server to which the hosts are yet to be restored.
func noHosts(call simcore.Call, name string) simcore.Reply {
	if call.Op == simcore.OpList {
		return simcore.Reply{Status: http.StatusOK, Body: []byte(`{"metadata": {"resourceVersion": "1"}, "items": []}`)}
	}
	return simcore.JSON(http.StatusNotFound, apierrors.NewNotFound(schema.GroupResource{Group: "metal3.io", Resource: "baremetalhosts"}, name).Status())
}

// admit returns what the operator's webhook has against a claim's image, if anything.
func admit(call simcore.Call) string {
	var claim Host
	if call.Op != simcore.OpCreate || json.Unmarshal(call.Body, &claim) != nil || claim.Spec.Image == nil {
		return ""
	}
	switch scheme, _, _ := strings.Cut(claim.Spec.Image.URL, "://"); {
	case !slices.Contains([]string{"http", "https", "ftp", "gopher", "oci"}, scheme):
		return fmt.Sprintf("image URL %s is invalid: invalid scheme in URL, %q not allowed", claim.Spec.Image.URL, scheme)
	case scheme == "oci" && claim.Spec.Image.Checksum != "":
		return "spec.image.checksum must be empty for OCI images (oci:// images have embedded checksums)"
	default:
		return ""
	}
}

func opOf(r *http.Request, body []byte) simcore.Op {
	switch {
	case r.Method == http.MethodGet && path.Base(r.URL.Path) == "baremetalhosts":
		return simcore.OpList
	case r.Method == http.MethodGet:
		return simcore.OpGet
	case bytes.Contains(body, []byte(`"image":{`)):
		return simcore.OpCreate
	case bytes.Contains(body, []byte(`"image":null`)):
		return simcore.OpDelete
	case bytes.Contains(body, []byte(powerOn)), bytes.Contains(body, []byte(powerOff)), bytes.Contains(body, []byte(`"reboot.metal3.io":"`)):
		return simcore.OpPower
	default:
		return simcore.OpOther
	}
}

func (o *Operator) powerOn(host string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if id := o.serving[host]; id != "" {
		o.Cloud.Meddle(id, func(server *simcore.Server) { _ = o.Cloud.Start(server) }) // It never fails.
	}
}
