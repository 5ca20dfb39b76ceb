package kube

import "context"

// Lifetime is the context of background work. It can be used before the manager starts, and ends when that stops.
type Lifetime struct {
	Context context.Context
	stop    context.CancelFunc
}

// NewLifetime returns one that has yet to end.
func NewLifetime() Lifetime {
	ctx, stop := context.WithCancel(context.Background())
	return Lifetime{ctx, stop}
}

// Start implements manager.Runnable.
func (l Lifetime) Start(ctx context.Context) error {
	<-ctx.Done()
	l.stop()
	return nil
}
