// Package terminal prepares text for a person's screen.
package terminal

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Safe returns text as one line that a terminal only displays. Line breaks and tabs become a space.
// Other control characters, marks that reorder text, and invalid UTF-8 become visible escapes.
func Safe(text string) string {
	return escape(text, func(rune) rune { return ' ' })
}

// SafeLines is Safe for text of several lines: it keeps line feeds and tabs.
func SafeLines(text string) string {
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
