package manifest

import (
	"errors"
	"io"
	"regexp"
	"sort"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// parseYAML returns the documents up to the first that does not parse.
func parseYAML(text string) ([]*yaml.Node, *Problem) {
	roots, err := decodeAll(text)
	if err != nil {
		return roots, explain(text, err)
	}
	return roots, nil
}

func decodeAll(text string) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return roots, err
		}
		roots = append(roots, document.Content...)
	}
}

var (
	parserError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)$`)
	tabbed      = regexp.MustCompile(`^[ -]*\t`)
	unspaced    = regexp.MustCompile(`^[ -]*[A-Za-z][-\w./]*:[^\s/]\S*$`)
)

// explain turns the parser's error into the line at fault and a likely fix. It never quotes the
// line, which may be a Secret's.
func explain(text string, err error) *Problem {
	problem := &Problem{Line: 1, Message: err.Error()}
	if parts := parserError.FindStringSubmatch(err.Error()); parts != nil {
		hinted, _ := strconv.Atoi(parts[1])
		problem.Line, problem.Message = max(hinted, 1), parts[2]
	}
	if strings.Contains(problem.Message, "exceeded max depth") {
		problem.Message = tooDeep
		return problem
	}
	lines := strings.Split(text, "\n")
	problem.Line = faultyLine(lines, problem.Line, err)
	line, above := strings.TrimSuffix(lines[problem.Line-1], "\r"), strings.TrimSuffix(lines[max(problem.Line-2, 0)], "\r")
	slashed := -1
	for i := problem.Line - 1; i >= max(problem.Line-3, 0); i-- {
		if strings.HasPrefix(strings.TrimSpace(lines[i]), "//") {
			slashed = i
		}
	}
	said := func(words string) bool { return strings.Contains(problem.Message, words) }
	switch {
	case said("control characters"):
		problem.Message = "this line holds a control character; remove it, or save the file as UTF-8"
	case strings.Contains(line+above, "\ufeff"):
		problem.Message = "this line starts with a byte-order mark, as joined files do; remove it"
	case tabbed.MatchString(line):
		problem.Message = "this line is indented with a tab; YAML needs spaces"
	case strings.HasPrefix(line, "<<<<<<<"), strings.HasPrefix(line, "======="):
		problem.Message = "this is a merge conflict; resolve it"
	case strings.HasPrefix(line, "```"):
		problem.Message = "this is Markdown's fence around the manifest; remove it and the closing one"
	case slashed >= 0:
		problem.Line, problem.Message = slashed+1, "a comment starts with #, not //"
	case strings.Contains(line, ":\u00a0"):
		problem.Message = "a no-break space follows the colon; replace it with a plain one"
	case said("unknown anchor"):
		problem.Message = "no anchor of this name is defined above; a value that starts with * needs quotes"
	case unspaced.MatchString(line):
		problem.Message = "a space is missing after the colon"
	case unspaced.MatchString(above) && said("mapping values"):
		problem.Line, problem.Message = problem.Line-1, "a space is missing after the colon"
	case said("mapping values"):
		problem.Message = `not valid YAML: check the indentation, and put a value that holds ": " in quotes`
	case said("expected key"), said("expected '-'"):
		problem.Message = "not valid YAML: indent this line like the others of its block"
	case said("expected ','"), said("end of stream"), said("document indicator"):
		problem.Message = "not valid YAML: a quote or bracket is not closed, or a comma is missing"
	case said("cannot start any token"):
		problem.Message = "not valid YAML: a value that starts with @, % or ` needs quotes"
	default:
		problem.Message = "not valid YAML: " + problem.Message
	}
	return problem
}

// faultyLine finds the first line with which the text fails as the whole does. The parser names only
// where the enclosing block began. The search parses again and again, so a large file gets the hint.
func faultyLine(lines []string, hinted int, failure error) int {
	const affordable = 256 << 10
	low, high, size := min(hinted, len(lines)), 0, 0
	for ; high < len(lines) && size < affordable; high++ {
		size += len(lines[high]) + 1
	}
	failsBy := func(line int) bool {
		_, err := decodeAll(strings.Join(lines[:line], "\n") + "\n")
		return err != nil && err.Error() == failure.Error()
	}
	if high < low || size > 2*affordable || !failsBy(high) {
		return low
	}
	return low + sort.Search(high-low, func(i int) bool { return failsBy(low + i) })
}
