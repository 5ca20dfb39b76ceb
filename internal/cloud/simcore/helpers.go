package simcore

import (
	"encoding/binary"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
	"strings"

	"drover.dev/drover/internal/cloud"
)

// Dials returns the dials as they are set now.
func (c *Cloud) Dials() Dials {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.dials
}

// NewNumber returns an id for clouds that number their servers.
func (c *Cloud) NewNumber() string {
	return strconv.FormatUint(1<<40|uint64(binary.BigEndian.Uint32(c.random.Bytes(4))), 10)
}

// NumberedPage is Page for clouds that count pages from 1. next is 0 on the last.
func (c *Cloud) NumberedPage(account string, include func(*Server) bool, number, size int) (page []Server, next, total int, err error) {
	if limit := c.Dials().PageSize; limit > 0 {
		size = min(size, limit)
	}
	if page, next, total, err = c.Page(account, include, (number-1)*size, size); next > 0 {
		next = number + 1
	}
	return page, next, total, err
}

// SetLabels sets the tags of a server on a cloud whose tags have keys and values.
func (s *Server) SetLabels(labels map[string]string) {
	s.Tags, s.Owner = nil, cloud.OwnerOf(labels)
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		s.Tags = append(s.Tags, key+"="+labels[key])
	}
}

// Labels is the inverse of SetLabels.
func (s *Server) Labels() map[string]string {
	labels := map[string]string{}
	for _, tag := range s.Tags {
		key, value, _ := strings.Cut(tag, "=")
		labels[key] = value
	}
	return labels
}

// ImageNumber is the id of the server's image on a cloud that numbers them.
func (s *Server) ImageNumber() int {
	if number, err := strconv.Atoi(s.Image); err == nil {
		return number
	}
	return int(crc32.ChecksumIEEE([]byte(s.Image)) >> 1)
}
