package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/lists"
)

// MaxProblems is how many mistakes are listed for one file or object. More would help nobody.
const MaxProblems = 50

// Problem is a mistake at one place in a file.
type Problem struct {
	File string `json:"file"`
	Line int    `json:"line"`
	// Object is the kind and name, where known.
	Object string `json:"object,omitempty"`
	// Field is a path such as spec.template.spec.taints[0].key.
	Field string `json:"field,omitempty"`
	// Message says what is wrong, and the likely fix.
	Message string `json:"message"`
}

// Error is one line, without control characters.
func (p Problem) Error() string {
	parts := []string{fmt.Sprintf("%s:%d", p.File, p.Line), p.Object, p.Field, p.Message}
	return sanitize.Line(strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": "))
}

// Problems is an error with one line for each problem.
type Problems []Problem

func (p Problems) Error() string { return strings.Join(lists.Map(p, Problem.Error), "\n") }

// OrNil returns the problems as an error, or nil if there are none.
func (p Problems) OrNil() error {
	if len(p) == 0 {
		return nil
	}
	return p
}

// Sorted returns the problems by file and line.
func (p Problems) Sorted() Problems {
	return slices.SortedStableFunc(slices.Values(p), func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
}

// brief shortens a user's text for a message.
func brief(text string) string { return sanitize.Shorten(text, 83) }

// Nearest returns the choice that a word is most likely a slip for, or "" if none is close.
func Nearest(word string, choices []string) string {
	plain := strings.NewReplacer("_", "", "-", "", " ", "")
	word = strings.ToLower(plain.Replace(brief(word)))
	best, least := "", min(3, 1+len(word)/4)+1
	for _, choice := range choices {
		if distance := editDistance(word, strings.ToLower(plain.Replace(choice))); distance < least {
			best, least = choice, distance
		}
	}
	return best
}

// editDistance counts the letters to add, drop, change or swap.
func editDistance(a, b string) int {
	table := make([][]int, len(a)+1)
	for i := range table {
		table[i] = make([]int, len(b)+1)
		for j := range table[i] {
			switch {
			case i == 0 || j == 0:
				table[i][j] = i + j
			case a[i-1] == b[j-1]:
				table[i][j] = table[i-1][j-1]
			default:
				table[i][j] = 1 + min(table[i-1][j], table[i][j-1], table[i-1][j-1])
				if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
					table[i][j] = min(table[i][j], table[i-2][j-2]+1)
				}
			}
		}
	}
	return table[len(a)][len(b)]
}
