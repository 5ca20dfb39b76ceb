package libvirt

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	virt "github.com/digitalocean/go-libvirt"
	"github.com/digitalocean/go-libvirt/socket/dialers"
	"golang.org/x/sync/semaphore"

	"drover.dev/drover/internal/cloud"
)

const (
	// idleTimeout outlasts the pause between two listings. It also ends the connections of a driver that was dropped.
	idleTimeout = 45 * time.Second
	maxIdle     = 2
	// maxDials stays below the ten logins at once at which sshd starts to drop some.
	maxDials    = 4
	dialTimeout = 10 * time.Second
)

// host is one daemon, and the connections to it that are not in use.
type host struct {
	name string
	// maxMemoryMiB is 0 for the host's own memory.
	maxMemoryMiB int64
	dial         dialer
	idleTimeout  time.Duration
	dialing      *semaphore.Weighted
	// admitting lets one create at a time count the memory that is left and take its share.
	admitting *semaphore.Weighted

	mu   sync.Mutex
	idle []*connection
}

// connection serves one call at a time. go-libvirt takes no context, so a call is cancelled by closing its connection.
type connection struct {
	*virt.Libvirt
	stream *frames
	expiry *time.Timer
	// changed is set from the first request that may change the host, and cleared if all that was undone.
	changed atomic.Bool
}

func (c *connection) close() {
	c.stream.broken.Store(true)
	_ = c.stream.Close()
}

// hangUp says goodbye first, without which the daemon logs an error.
func (c *connection) hangUp() {
	defer time.AfterFunc(time.Second, c.close).Stop()
	_ = c.ConnectClose() // It is closed either way.
	c.close()
}

// on runs requests on a connection of their own, and classifies their error.
func on[T any](ctx context.Context, h *host, requests func(*connection) (T, error)) (T, error) {
	var none T
	c, err := h.connect(ctx)
	if err != nil {
		return none, h.classify(err, false)
	}
	type outcome struct {
		value T
		err   error
	}
	ended := make(chan outcome, 1)
	go func() {
		value, err := requests(c)
		ended <- outcome{value, err}
	}()
	select {
	case result := <-ended:
		defer h.release(c)
		if result.err != nil && c.stream.received.Load() > cloud.MaxReply {
			result.err = cloud.ErrTooLarge
		}
		if result.err != nil {
			return none, h.classify(result.err, c.changed.Load())
		}
		return result.value, nil
	case <-ctx.Done():
		// Once it is closed no request can leave, so changed is final.
		c.close()
		return none, h.classify(ctx.Err(), c.changed.Load())
	}
}

// do is on for requests without a result.
func do(ctx context.Context, h *host, requests func(*connection) error) error {
	_, err := on(ctx, h, func(c *connection) (struct{}, error) { return struct{}{}, requests(c) })
	return err
}

// onEvery asks all hosts at once. One that fails fails the whole, with the error of the first in the account's order.
func onEvery[T any](ctx context.Context, hosts []*host, requests func(*host, *connection) (T, error)) ([]T, error) {
	values, failures := make([]T, len(hosts)), make([]error, len(hosts))
	var group sync.WaitGroup
	for i, h := range hosts {
		group.Go(func() {
			values[i], failures[i] = on(ctx, h, func(c *connection) (T, error) { return requests(h, c) })
		})
	}
	group.Wait()
	if err := cmp.Or(failures...); err != nil {
		return nil, err
	}
	return values, nil
}

func (h *host) connect(ctx context.Context) (*connection, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if c := h.reuse(); c != nil {
		return c, nil
	}
	if err := h.dialing.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer h.dialing.Release(1)
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	c, err := h.open(ctx)
	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return c, err
}

func (h *host) open(ctx context.Context) (*connection, error) {
	conn, err := h.dial(ctx)
	if err != nil {
		return nil, err
	}
	c := &connection{stream: &frames{Conn: conn, opened: make(chan struct{})}}
	c.Libvirt = virt.NewWithDialer(dialers.NewAlreadyConnected(c.stream))
	defer close(c.stream.opened)
	defer context.AfterFunc(ctx, c.close)()
	if err := c.ConnectToURI(virt.QEMUSystem); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (h *host) reuse() *connection {
	h.mu.Lock()
	defer h.mu.Unlock()
	for i, c := range slices.Backward(h.idle) {
		h.idle = h.idle[:i]
		if c.expiry.Stop() && !c.stream.broken.Load() {
			return c
		}
		c.close()
	}
	return nil
}

func (h *host) release(c *connection) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.idle = slices.DeleteFunc(h.idle, func(idle *connection) bool { return idle.stream.broken.Load() })
	if c.stream.broken.Load() || len(h.idle) >= maxIdle {
		go c.hangUp()
		return
	}
	c.changed.Store(false)
	c.stream.received.Store(0)
	c.expiry = time.AfterFunc(h.idleTimeout, c.hangUp)
	h.idle = append(h.idle, c)
}
