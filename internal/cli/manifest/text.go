package manifest

import (
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// plainText returns a file as UTF-8. Like kubectl, it takes UTF-16 that starts with a byte-order mark.
func plainText(data []byte) (string, *Problem) {
	text, _, err := transform.String(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), string(data))
	if err != nil {
		return "", &Problem{Line: lineAt(text, len(text)), Message: "this line is not UTF-8; save the file as UTF-8"}
	}
	return text, nil
}

func lineAt(text string, offset int) int {
	return 1 + strings.Count(text[:min(offset, len(text))], "\n")
}
