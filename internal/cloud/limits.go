package cloud

import (
	"crypto/sha256"
	"fmt"
)

// Tenants choose the endpoints, and all share one process. These bound what an endpoint can make it hold.
const (
	// MaxReply is the most that one call may read, after decompression.
	MaxReply = 32 << 20
	// MaxEntries is the most list entries that one call may read, and the most that one listing may have.
	MaxEntries = 100_000
	// maxRequests bounds the pages that an SDK walks within one call.
	maxRequests = 50
	// MaxPages and MaxListing bound a listing, each page of which is a call.
	MaxPages   = 2000
	MaxListing = 64 << 20
)

// ErrTooLarge ends a reply that is over MaxReply.
var ErrTooLarge = fmt.Errorf("the reply is over the limit of %d MiB", MaxReply>>20)

var (
	errTooManyEntries  = fmt.Errorf("the reply is over the limit of %d list entries", MaxEntries)
	errTooManyRequests = fmt.Errorf("the reply is over the limit of %d pages", maxRequests)
)

// Walk follows the pages of one listing. The zero value is ready to use.
type Walk struct {
	pages, entries, size int
	cursors              map[[sha256.Size]byte]bool
}

// Add counts a page of that many entries and bytes. next is the cursor of the one after it, or "".
func (w *Walk) Add(entries, size int, next string) *Error {
	if w.cursors == nil {
		w.cursors = map[[sha256.Size]byte]bool{}
	}
	w.pages, w.entries, w.size = w.pages+1, w.entries+entries, w.size+size
	var problem string
	switch cursor := sha256.Sum256([]byte(next)); {
	case w.entries > MaxEntries:
		problem = fmt.Sprintf("is over the limit of %d entries", MaxEntries)
	case w.size > MaxListing:
		problem = fmt.Sprintf("is over the limit of %d MiB", MaxListing>>20)
	case next == "":
		return nil
	case w.cursors[cursor]:
		problem = "has no last page, as its pages repeat"
	case w.pages >= MaxPages:
		problem = fmt.Sprintf("has no last page within the limit of %d", MaxPages)
	default:
		w.cursors[cursor] = true
		return nil
	}
	return &Error{Class: Unavailable, Message: "the listing " + problem}
}

// AddPage is Add for a page of instances, whose bytes it estimates.
func (w *Walk) AddPage(p *Page) *Error {
	const perString = 16
	size := 0
	add := func(texts ...string) {
		for _, text := range texts {
			size += perString + len(text)
		}
	}
	for i := range p.Instances {
		at := &p.Instances[i]
		add(at.ID, at.Name, at.Type, at.Zone, at.Detail, at.Notice, at.Owner.Cluster, at.Owner.Pool, at.Owner.Machine, at.Owner.Attempt)
		add(at.Image)
		add(at.Groups...)
		for _, address := range at.Addresses {
			add(address.Address)
		}
	}
	for id, notice := range p.Notices {
		add(id, notice)
	}
	for _, host := range p.FreeHosts {
		add(host.ID)
		for key, value := range host.Labels {
			add(key, value)
		}
	}
	return w.Add(len(p.Instances)+len(p.Notices)+len(p.FreeHosts), size, p.Next)
}
