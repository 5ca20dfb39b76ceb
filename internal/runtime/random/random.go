// Package random is Drover's one source of chance, so that a simulation can replay a run from its seed.
package random

import (
	cryptorand "crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"sync"
)

// Source is a cryptographically strong generator that is safe for concurrent use.
type Source struct {
	mu     sync.Mutex
	stream *rand.ChaCha8
}

// New returns a source seeded by the operating system.
func New() *Source {
	var seed [32]byte
	_, _ = cryptorand.Read(seed[:]) // It never fails.
	return &Source{stream: rand.NewChaCha8(seed)}
}

// Seeded returns a source that repeats for the same seed.
func Seeded(seed uint64) *Source {
	var full [32]byte
	binary.LittleEndian.PutUint64(full[:], seed)
	return &Source{stream: rand.NewChaCha8(full)}
}

// Bytes returns n random bytes.
func (s *Source) Bytes(n int) []byte {
	s.mu.Lock()
	defer s.mu.Unlock()
	bytes := make([]byte, n)
	_, _ = s.stream.Read(bytes) // It never fails.
	return bytes
}

// ID returns 96 random bits in hex.
func (s *Source) ID() string { return hex.EncodeToString(s.Bytes(12)) }

// Fraction returns a number in [0, 1).
func (s *Source) Fraction() float64 {
	const mantissa = 53
	return float64(binary.LittleEndian.Uint64(s.Bytes(8))>>(64-mantissa)) / (1 << mantissa)
}
