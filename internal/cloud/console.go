package cloud

import (
	"context"
	"regexp"
	"strings"

	"drover.dev/drover/internal/cloud/sanitize"
)

// ConsoleReader is a Driver whose cloud keeps what an instance writes to its serial console.
type ConsoleReader interface {
	// Console returns the end of that log, with at least that many lines if it has them.
	Console(ctx context.Context, id string, lines int) (string, error)
}

// Boot messages are coloured, and sanitize.Message would leave the rest of each sequence as litter.
var styling = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)

// ConsoleTail returns the last lines of a console log that are not blank, cleaned of join tokens and control characters.
func ConsoleTail(log string, lines int) []string {
	var tail []string
	for line := range strings.Lines(log) {
		if line = sanitize.Message(styling.ReplaceAllString(line, "")); line != "" {
			tail = append(tail, line)
		}
	}
	return tail[max(len(tail)-lines, 0):]
}
