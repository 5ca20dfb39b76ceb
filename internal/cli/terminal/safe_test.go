package terminal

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
		if got := Safe(c.text); got != c.line {
			t.Errorf("%s: Safe gives %q, want %q", c.name, got, c.line)
		}
		if got := SafeLines(c.text); got != c.lines {
			t.Errorf("%s: SafeLines gives %q, want %q", c.name, got, c.lines)
		}
	}
}
