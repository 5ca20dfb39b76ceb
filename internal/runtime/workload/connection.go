package workload

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/connrotation"

	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/kube"
)

const (
	// callTimeout is the deadline of every call. It is real time: it bounds I/O, and decides nothing.
	callTimeout = 5 * time.Second
	// dialTimeout ends first, so that a dropped packet is told from a server that says nothing.
	dialTimeout = 4 * time.Second
	probeEvery  = 10 * time.Second
	surveyEvery = time.Minute
	longestWait = 10 * time.Second
)

// connection is the goroutine that keeps a link up with one set of credentials.
type connection struct {
	cluster *Cluster
	target  Target
	stop    context.CancelFunc
	// suspicion asks for a probe now.
	suspicion chan struct{}

	link    *link
	problem model.Cause
	facts   facts
}

// facts are what a cluster said of itself when it last answered.
type facts struct {
	uid, version, server string
	ca, publishedCA      []byte
	joinable             model.Verdict
}

// link is a working client and the Nodes cached through it.
type link struct {
	client kubernetes.Interface
	nodes  cache.Indexer
	since  time.Time
	// doubted is set from a call that got no answer until the next probe that does.
	doubted  bool
	requests Requests
}

func (c *connection) run(ctx context.Context) {
	wait := time.Second
	for {
		linked, err := c.serve(ctx)
		if ctx.Err() != nil {
			return
		}
		c.update(func() { c.link, c.problem = nil, diagnose(err, c.target.Config.Host) })
		if linked {
			wait = time.Second
		}
		if !kube.Wait(ctx, c.cluster.clusters.clock, wait, nil) {
			return
		}
		wait = min(2*wait, longestWait)
	}
}

func (c *connection) update(edit func()) { c.cluster.change(edit) }

// serve makes a link and probes it until it fails. Each link has its own sockets, so a half-dead one
// is never reused.
func (c *connection) serve(ctx context.Context) (linked bool, err error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	client, closeSockets, err := newClient(c.target.Config)
	if err != nil {
		return false, err
	}
	defer closeSockets()
	if err := c.survey(ctx, client); err != nil {
		return false, err
	}
	nodes, err := c.cluster.watchNodes(ctx, client, fail)
	if err != nil {
		return false, err
	}
	clock := c.cluster.clusters.clock
	current := &link{client: client, nodes: nodes, since: clock.Now()}
	c.update(func() { c.link, c.problem = current, model.Cause{} })
	go c.followPrerequisites(ctx, client)
	if c.target.ServingRequests {
		go c.followRequests(ctx, current)
	}

	for surveyed := clock.Now(); kube.Wait(ctx, clock, probeEvery, c.suspicion); {
		check := c.probe
		if clock.Since(surveyed) >= surveyEvery {
			check, surveyed = c.survey, clock.Now()
		}
		// One lost probe is no outage, and an outage rewrites the status of every Machine.
		if err := check(ctx, client); err != nil {
			c.update(func() { current.doubted = true })
			if err := check(ctx, client); err != nil {
				return true, err
			}
		}
		c.update(func() { current.doubted = false })
	}
	return true, context.Cause(ctx)
}

func newClient(base *rest.Config) (kubernetes.Interface, func(), error) {
	config := rest.CopyConfig(base)
	config.QPS, config.UserAgent = -1, "drover"
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeProtobuf, runtime.ContentTypeProtobuf+","+runtime.ContentTypeJSON
	config.WarningHandlerWithContext = rest.NoWarnings{}
	if config.Proxy == nil {
		// Setting it keeps client-go from sharing the transport with earlier links.
		config.Proxy = http.ProxyFromEnvironment
	}
	sockets := connrotation.NewDialer((&net.Dialer{Timeout: dialTimeout}).DialContext)
	config.Dial = sockets.DialContext
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, nil, fmt.Errorf("%w: %w", errUnusable, err)
	}
	client, err := kubernetes.NewForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, nil, fmt.Errorf("%w: %w", errUnusable, err)
	}
	return client, sockets.CloseAll, nil
}

// probe checks the network, the credentials and the cluster's identity with one call.
func (c *connection) probe(ctx context.Context, client kubernetes.Interface) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	system, err := client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return err
	}
	c.update(func() { c.facts.uid = string(system.UID) })
	return nil
}

// survey is a probe that also reads what changes rarely.
func (c *connection) survey(ctx context.Context, client kubernetes.Interface) error {
	if err := c.probe(ctx, client); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var info version.Info
	// An unknown version holds nothing back.
	if body, err := client.Discovery().RESTClient().Get().AbsPath("/version").DoRaw(ctx); err == nil && json.Unmarshal(body, &info) == nil {
		c.update(func() { c.facts.version = info.GitVersion })
	}
	server, ca, err := clusterInfo(ctx, client)
	switch {
	case !c.target.Local && apierrors.IsForbidden(err):
		// The kubeconfig may be all that Nodes need.
		return nil
	case err != nil:
		return err
	case !c.target.Local:
		c.update(func() { c.facts.publishedCA = ca })
		return nil
	}
	if server, ca, err = localAddress(server, ca, c.target.Config); err == nil {
		c.update(func() { c.facts.server, c.facts.ca = server, ca })
	}
	return err
}
