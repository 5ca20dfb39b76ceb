// Package sanitize makes text from outside safe for a status, a log or a terminal.
package sanitize

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line returns text as one line that a terminal only displays. Line breaks and tabs become a space.
// Other control characters, marks that reorder text, and invalid UTF-8 become visible escapes.
func Line(text string) string {
	return escape(text, func(rune) rune { return ' ' })
}

// Lines is Line for text of several lines: it keeps line feeds and tabs.
func Lines(text string) string {
	return escape(text, func(space rune) rune { return space })
}

// Acts reports whether a terminal might act on a character instead of displaying it.
func Acts(r rune) bool {
	return unicode.IsControl(r) || r >= utf8.RuneSelf && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

func escape(text string, space func(rune) rune) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, Acts) {
		return text
	}
	var safe strings.Builder
	for text = strings.ReplaceAll(text, "\r\n", "\n"); text != ""; {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '\n' || r == '\t':
			safe.WriteRune(space(r))
		case size == 1 && (r == utf8.RuneError || Acts(r)):
			fmt.Fprintf(&safe, `\x%02x`, text[0])
		case Acts(r):
			fmt.Fprintf(&safe, `\u%04x`, r)
		default:
			safe.WriteRune(r)
		}
		text = text[size:]
	}
	return safe.String()
}

const maxMessage = 500

var (
	// A cloud may quote the request back, and user data holds a join token, plain or in base64.
	secretText = regexp.MustCompile(`\b[a-z0-9]{6}\.[a-z0-9]{16}\b|[A-Za-z0-9+/]{80,}=*`)
	// The local port differs on every try, and would rewrite every status that quotes the error.
	localAddress = regexp.MustCompile(`(\[[0-9a-f:]+\]|[0-9.]+):[0-9]+->`)
)

// Message makes another program's words fit for a status or a log: one line, without secrets, and not too long.
func Message(text string) string {
	text = secretText.ReplaceAllString(text, "[redacted]")
	text = localAddress.ReplaceAllString(text, "")
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }), " ")
	if runes := []rune(text); len(runes) > maxMessage {
		return string(runes[:maxMessage]) + "..."
	}
	return text
}

// Shorten cuts text to at most limit bytes.
func Shorten(text string, limit int) string {
	const ellipsis = "..."
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
}
