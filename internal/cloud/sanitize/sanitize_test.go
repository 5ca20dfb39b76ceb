package sanitize

import "testing"

func TestSafeLeavesNothingForATerminalToActOn(t *testing.T) {
	for _, c := range []struct{ name, text, line, lines string }{
		{"plain", "Größe 日本 \ufffd", "Größe 日本 \ufffd", "Größe 日本 \ufffd"},
		{"colour", "\x1b[31mred", `\x1b[31mred`, `\x1b[31mred`},
		{"title", "\x1b]0;x\a", `\x1b]0;x\x07`, `\x1b]0;x\x07`},
		{"overwriting", "bad\rgood\b\x7f", `bad\x0dgood\x08\x7f`, `bad\x0dgood\x08\x7f`},
		{"eight-bit escape", "\u009b2J\x9b", `\u009b2J\x9b`, `\u009b2J\x9b`},
		{"reordering", "a\u202eb\u2028", `a\u202eb\u2028`, `a\u202eb\u2028`},
		{"lines", "a\r\nb\tc\n", "a b c ", "a\nb\tc\n"},
	} {
		if got := Line(c.text); got != c.line {
			t.Errorf("%s: Line gives %q, want %q", c.name, got, c.line)
		}
		if got := Lines(c.text); got != c.lines {
			t.Errorf("%s: Lines gives %q, want %q", c.name, got, c.lines)
		}
	}
}

func TestMessageHidesTokensAndControlCharacters(t *testing.T) {
	if got, want := Message("bad\x1b[2J token\nabcdef.0123456789abcdef here"), "bad [2J token [redacted] here"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
