package etcd

import (
	"context"
	"errors"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/quorum"
	"drover.dev/drover/internal/runtime/kube"
)

// Surveys passes the latest survey of each cluster to the controllers that decide on it. A status could not tell
// them how old it is without a write for each.
type Surveys struct {
	Clock clock.PassiveClock

	mu        sync.Mutex
	byCluster map[types.UID]quorum.Survey
	// watched is set on first use, as a standby watches over nothing.
	watched time.Time
}

// Of returns the latest survey of a cluster, which may be nil.
func (s *Surveys) Of(cluster *v1.WorkloadCluster) quorum.Survey {
	if !model.Made(cluster) {
		return quorum.Survey{}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watched.IsZero() {
		s.watched = s.Clock.Now()
	}
	survey := s.byCluster[cluster.UID]
	survey.Watched = s.watched
	return survey
}

// Set records a survey. The zero one forgets the cluster.
func (s *Surveys) Set(cluster types.UID, survey quorum.Survey) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byCluster == nil {
		s.byCluster = map[types.UID]quorum.Survey{}
	}
	if s.byCluster[cluster] = survey; survey.Began.IsZero() {
		delete(s.byCluster, cluster)
	}
}

// Plane returns a cluster's control plane as the cache and the latest survey have it, or nil unless Drover makes it.
func (s *Surveys) Plane(ctx context.Context, env *kube.Env, cluster *v1.WorkloadCluster) (*quorum.Plane, error) {
	if !model.Made(cluster) {
		return nil, nil
	}
	pools, poolsErr := kube.Pools(ctx, env.Client, cluster.Namespace)
	machines, err := kube.Machines(ctx, env.Client, kube.ByCluster, model.KeyOf(cluster))
	return quorum.Of(cluster, pools, machines, s.Of(cluster), env.Clock.Now()), errors.Join(poolsErr, err)
}
