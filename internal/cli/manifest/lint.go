package manifest

import (
	"cmp"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

var tooDeep = fmt.Sprintf("values are nested over the limit of %d deep", MaxDepth)

// linter finds what passes a limit in the parsed documents of one file, and what kubectl would take in a way
// that nobody means.
type linter struct {
	problems Problems
	// stopped is set once a limit is passed.
	stopped bool
	// firstLine is where the current document starts, and aliasLine is that of the alias being unfolded, if one is.
	firstLine, aliasLine        int
	aliasedValues, aliasedBytes int
}

func (l *linter) report(line int, format string, args ...any) {
	// What an alias stands for was reported where it is defined.
	if l.aliasLine == 0 && !l.stopped {
		l.problems = append(l.problems, Problem{Line: line, Message: fmt.Sprintf(format, args...)})
		l.stopped = len(l.problems) >= MaxProblems
	}
}

func (l *linter) stop(line int, message string) {
	l.problems, l.stopped = append(l.problems, Problem{Line: cmp.Or(l.aliasLine, line), Message: message}), true
}

func (l *linter) walk(node *yaml.Node, depth int) {
	if l.aliasLine != 0 {
		l.aliasedValues, l.aliasedBytes = l.aliasedValues+1, l.aliasedBytes+len(node.Value)
	}
	switch {
	case l.stopped:
		return
	case depth > MaxDepth:
		l.stop(node.Line, tooDeep)
	case l.aliasedValues > MaxAliased || l.aliasedBytes > MaxBytes:
		l.stop(node.Line, fmt.Sprintf("aliases stand for more than the limit of %d values or %d MiB; write the values out", MaxAliased, MaxBytes>>20))
	case node.Kind == yaml.AliasNode:
		if node.Alias.Line < l.firstLine {
			l.report(node.Line, "this alias names an anchor of an earlier document, which kubectl cannot follow; repeat the values, or make the objects items of one List")
		}
		outer := l.aliasLine
		l.aliasLine = cmp.Or(outer, node.Line)
		l.walk(node.Alias, depth)
		l.aliasLine = outer
	}
	for _, child := range node.Content {
		l.walk(child, depth+1)
	}
	if node.Kind == yaml.MappingNode && !l.stopped {
		l.checkKeys(node, depth)
	}
}

func (l *linter) checkKeys(mapping *yaml.Node, depth int) {
	written := map[string]int{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		key := pair[0]
		switch first, repeated := written[key.Value]; {
		case key.Tag == "!!merge":
			for _, merged := range pairsOf(pair[1]) {
				if above, both := written[merged[0].Value]; both {
					l.report(key.Line, "kubectl lets this merge override %q of line %d, and other tools do not; move the merge above it", brief(merged[0].Value), above)
				}
			}
			continue
		case key.Kind == yaml.MappingNode || key.Kind == yaml.SequenceNode || key.Tag == "!!null":
			l.report(key.Line, "a field's name must be text; if this is a template, render it first")
		case repeated && key.Value == "apiVersion" && depth == 0:
			l.stop(key.Line, fmt.Sprintf(`"apiVersion" is already set on line %d; put a line of --- between two objects`, first))
		case repeated && (key.Value == "name" || key.Value == "key"):
			l.report(key.Line, `%q is already set on line %d; keep one of them, or start a new item with "- "`, key.Value, first)
		case repeated:
			l.report(key.Line, "%q is already set on line %d; keep one of them", brief(key.Value), first)
		}
		written[key.Value] = key.Line
	}
}

// pairsOf returns the keys and values of a mapping, or of a list of mappings, with those that are merged in.
func pairsOf(node *yaml.Node) (pairs [][]*yaml.Node) {
	if node = cmp.Or(node.Alias, node); node.Kind == yaml.SequenceNode {
		for _, item := range slices.Backward(node.Content) {
			pairs = append(pairs, pairsOf(item)...)
		}
		return pairs
	}
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[0].Tag == "!!merge" {
			pairs = append(pairs, pairsOf(pair[1])...)
		} else {
			pairs = append(pairs, pair)
		}
	}
	return pairs
}
