package model

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
)

// Digest returns 64 bits of the SHA-256 of a value's JSON, in hex.
func Digest[T any](value T) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		encoded = fmt.Appendf(nil, "%#v", value)
	}
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:8])
}
