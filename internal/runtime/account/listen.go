package account

import (
	"context"
	"maps"
	"time"

	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/runtime/kube"
)

const (
	listenTimeout = 5 * time.Minute
	listenRetry   = 15 * time.Second
)

// notice is a warning that came outside a listing.
type notice struct {
	text  string
	heard time.Time
}

// keepListening takes the news of a cloud that offers it. Listings go on, so a failure here only costs time.
func (s *session) keepListening(listener cloud.Listener) {
	a := s.account
	for {
		began := s.now()
		ctx, cancel := context.WithTimeout(s.ctx, listenTimeout)
		failure := cloud.Classify(listener.Listen(ctx, s.hear))
		cancel()
		a.mu.Lock()
		s.listenProblem = messageOf(failure)
		a.mu.Unlock()
		pause := began.Add(time.Second / 2).Sub(s.now())
		if failure != nil {
			pause = listenRetry
		}
		if !kube.Wait(s.ctx, a.registry.clock, max(pause, time.Millisecond), nil) {
			return
		}
	}
}

func (s *session) hear(news cloud.News) {
	a := s.account
	a.mu.Lock()
	defer a.mu.Unlock()
	if news.Notice == "" {
		s.outdate()
		return
	}
	now := s.now()
	maps.DeleteFunc(s.notices, func(_ string, n notice) bool { return now.Sub(n.heard) > recordLife })
	s.notices[news.InstanceID] = notice{text: news.Notice, heard: now}
	for _, f := range a.followers {
		if f.instanceID == news.InstanceID {
			a.registry.hooks.Machine(f.machine)
		}
	}
}

// outdate asks for a listing as soon as the budget allows one.
func (s *session) outdate() {
	s.outdated = true
	kube.Signal(s.repace)
}

// ListenProblem says why the cloud's news cannot be received, or is "".
func (a *Account) ListenProblem() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.session == nil || a.session.listenProblem == "" {
		return ""
	}
	return "changes are seen only with each listing, as listening for them fails: " + a.session.listenProblem
}
