package simcore

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"net/http"
	"sync/atomic"
)

// FloodSize is how much a Flood sends to a client that reads on.
const FloodSize = 600 << 20

// Flood is an endpoint that answers every request with a start, and then one piece over and over.
type Flood struct {
	Start, Piece string
	// Status is 200 unless it is set.
	Status int
	Gzip   bool
	// Finished counts the replies that were sent to their end.
	Finished atomic.Int32
}

func (f *Flood) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	if w.Header().Set("Content-Type", "application/json"); f.Gzip {
		w.Header().Set("Content-Encoding", "gzip")
	}
	w.WriteHeader(cmp.Or(f.Status, http.StatusOK))
	start, block := []byte(f.Start), bytes.Repeat([]byte(f.Piece), 1<<20/len(f.Piece))
	blocks := FloodSize / len(block)
	if f.Gzip {
		// Members of a gzip stream can follow each other, so one serves for all.
		start, block = compress(start), compress(block)
	}
	_, err := w.Write(start)
	for ; blocks > 0 && err == nil; blocks-- {
		_, err = w.Write(block)
	}
	if err == nil {
		f.Finished.Add(1)
	}
}

func compress(data []byte) []byte {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	// A Buffer never fails.
	_, _ = packer.Write(data)
	_ = packer.Close()
	return packed.Bytes()
}
