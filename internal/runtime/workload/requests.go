package workload

import (
	"context"

	certificatesv1 "k8s.io/api/certificates/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/kube"
)

const byUndecided = "undecided"

// Requests is a cluster's cached requests for kubelet serving certificates.
type Requests struct {
	// Problem says why they cannot be read.
	Problem model.Cause
	store   cache.Indexer
}

// Known reports whether the requests have been read.
func (r Requests) Known() bool { return r.store != nil }

// Undecided returns those that are neither approved nor denied, by name. Copy one before changing it.
func (r Requests) Undecided() []*certificatesv1.CertificateSigningRequest {
	return indexed[*certificatesv1.CertificateSigningRequest](r.store, byUndecided, byUndecided)
}

// Requests returns the cluster's requests, which are not Known while it is unreachable.
func (c *Cluster) Requests() Requests {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.state().Reachable() {
		return Requests{}
	}
	return c.connection.link.requests
}

// followRequests keeps the link's requests cached. A failure, such as a missing permission, leaves the link up.
func (c *connection) followRequests(ctx context.Context, current *link) {
	clusters := c.cluster.clusters
	changed := func() { clusters.hooks.Requests(c.cluster.key) }
	set := func(requests Requests) {
		c.cluster.change(func() { current.requests = requests })
		changed()
	}
	for again := true; again; again = kube.Wait(ctx, clusters.clock, longestWait, nil) {
		watching, fail := context.WithCancelCause(ctx)
		store, err := follow(watching, current.client.CertificatesV1().CertificateSigningRequests(),
			"spec.signerName="+certificatesv1.KubeletServingSignerName, fail, cache.InformerOptions{
				ObjectType: &certificatesv1.CertificateSigningRequest{},
				Transform:  trimRequest,
				Indexers:   cache.Indexers{byUndecided: indexUndecided},
				Handler: cache.ResourceEventHandlerFuncs{
					AddFunc: func(any) { changed() }, UpdateFunc: func(_, _ any) { changed() }, DeleteFunc: func(any) { changed() },
				},
			})
		if err == nil {
			set(Requests{store: store})
		}
		<-watching.Done()
		set(Requests{Problem: CauseOf(context.Cause(watching))})
	}
}

// trimRequest keeps only the name of a request that is decided.
func trimRequest(item any) (any, error) {
	if request, ok := item.(*certificatesv1.CertificateSigningRequest); ok && len(request.Status.Conditions) > 0 {
		return &certificatesv1.CertificateSigningRequest{ObjectMeta: metav1.ObjectMeta{Name: request.Name, ResourceVersion: request.ResourceVersion}}, nil
	}
	return item, nil
}

func indexUndecided(item any) ([]string, error) {
	if request, ok := item.(*certificatesv1.CertificateSigningRequest); ok && len(request.Spec.Request) > 0 {
		return []string{byUndecided}, nil
	}
	return nil, nil
}
