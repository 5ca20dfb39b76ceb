package cloud

import (
	"io"
	"net/http"
)

// allowance is what one call has used of its limits.
type allowance struct {
	requests, bytes, entries int
	// exceeded is the first limit that the call went over.
	exceeded error
}

// Renew gives the call its limits again. A watch does so after each event.
func (e *Exchange) Renew() { e.used = allowance{} }

// limitedBody fails once its call is over a limit. The transport below it has undone any gzip.
type limitedBody struct {
	io.ReadCloser
	used *allowance
	// lists is nil if only bytes count.
	lists *listScanner
}

func (b *limitedBody) Read(p []byte) (int, error) {
	if b.used.exceeded != nil {
		return 0, b.used.exceeded
	}
	n, err := b.ReadCloser.Read(p)
	if b.used.bytes += n; b.lists != nil {
		b.used.entries += b.lists.count(p[:n])
	}
	switch {
	case b.used.bytes > MaxReply:
		b.used.exceeded = ErrTooLarge
	case b.used.entries > MaxEntries:
		b.used.exceeded = errTooManyEntries
	default:
		return n, err
	}
	return 0, b.used.exceeded
}

// listScanner finds list entries in a stream. An SDK makes a struct of a kilobyte from "{}," or "<item/>", so a
// limit on bytes alone would still let one reply take gigabytes.
type listScanner struct {
	// open has the JSON brackets that are not closed yet.
	open            []byte
	quoted, escaped bool
	// recent is the last four bytes, in lower case, and startTag is true if the last XML tag opens an element.
	recent   [4]byte
	startTag bool
}

// count counts the entries of JSON arrays after their first, and EC2's <item> elements.
func (s *listScanner) count(data []byte) (n int) {
	for _, b := range data {
		if s.recent = [4]byte{s.recent[1], s.recent[2], s.recent[3], b | 0x20}; s.recent[2] == '<' {
			s.startTag = b != '/'
		} else if s.startTag && s.recent == [4]byte{'i', 't', 'e', 'm'} {
			n++
		}
		last := len(s.open) - 1
		switch {
		case s.escaped:
			s.escaped = false
		case b == '"':
			s.quoted = !s.quoted
		case s.quoted:
			s.escaped = b == '\\'
		case b == '[', b == '{':
			s.open = append(s.open, b)
		case last < 0:
		case b == ']', b == '}':
			s.open = s.open[:last]
		case b == ',' && s.open[last] == '[':
			n++
		}
	}
	return n
}

// LimitReplies returns a transport whose replies each fail at MaxReply.
func LimitReplies(next http.RoundTripper) http.RoundTripper { return replyLimiter{next} }

type replyLimiter struct{ next http.RoundTripper }

func (l replyLimiter) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := l.next.RoundTrip(request)
	if err == nil {
		response.Body = &limitedBody{ReadCloser: response.Body, used: &allowance{}}
	}
	return response, err
}

// WrappedRoundTripper lets client-go reach the transport below.
func (l replyLimiter) WrappedRoundTripper() http.RoundTripper { return l.next }
