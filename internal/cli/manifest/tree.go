package manifest

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"go.yaml.in/yaml/v3"
)

// builder turns the parsed documents of one file into Nodes, within the limits.
type builder struct {
	problems Problems
	// stopped is set once a limit is passed.
	stopped bool
	// firstLine is where the current document starts, and aliasLine is that of the alias being unfolded, if one is.
	firstLine, aliasLine        int
	aliasedValues, aliasedBytes int
}

func (b *builder) report(line int, format string, args ...any) {
	// What an alias stands for was reported where it is defined.
	if b.aliasLine == 0 && !b.stopped {
		b.problems = append(b.problems, Problem{Line: line, Message: fmt.Sprintf(format, args...)})
		b.stopped = len(b.problems) >= MaxProblems
	}
}

func (b *builder) stop(line int, message string) {
	if !b.stopped {
		b.problems = append(b.problems, Problem{Line: cmp.Or(b.aliasLine, line), Message: message})
		b.stopped = true
	}
}

var tooDeep = fmt.Sprintf("values are nested over the limit of %d deep", MaxDepth)

func (b *builder) build(source *yaml.Node, depth int) *Node {
	node := &Node{Type: Null, Line: source.Line}
	if b.aliasLine != 0 {
		b.aliasedValues, b.aliasedBytes = b.aliasedValues+1, b.aliasedBytes+len(source.Value)
	}
	switch {
	case b.stopped:
	case depth > MaxDepth:
		b.stop(source.Line, tooDeep)
	case b.aliasedValues > MaxAliased || b.aliasedBytes > MaxBytes:
		b.stop(source.Line, fmt.Sprintf("aliases stand for more than the limit of %d values or %d MiB; write the values out", MaxAliased, MaxBytes>>20))
	case source.Kind == yaml.AliasNode:
		return b.unfold(source, depth)
	case source.Kind == yaml.MappingNode:
		node.Type, node.Children = Mapping, b.fields(source, depth)
	case source.Kind == yaml.SequenceNode:
		node.Type = List
		for _, item := range source.Content {
			node.Children = append(node.Children, b.build(item, depth+1))
		}
	default:
		b.resolve(node, source)
	}
	return node
}

func (b *builder) unfold(alias *yaml.Node, depth int) *Node {
	if alias.Alias.Line < b.firstLine {
		b.report(alias.Line, "this alias names an anchor of an earlier document, which kubectl cannot follow; repeat the values, or make the objects items of one List")
	}
	outer := b.aliasLine
	b.aliasLine = cmp.Or(outer, alias.Line)
	node := b.build(alias.Alias, depth)
	b.aliasLine, node.Line = outer, alias.Line
	return node
}

func (b *builder) fields(source *yaml.Node, depth int) []*Node {
	var fields []*Node
	index, written := map[string]int{}, map[string]int{}
	set := func(field *Node) {
		if at, known := index[field.Key]; known {
			fields[at] = field
			return
		}
		index[field.Key], fields = len(fields), append(fields, field)
	}
	for i := 0; i+1 < len(source.Content) && !b.stopped; i += 2 {
		line, value := source.Content[i].Line, b.build(source.Content[i+1], depth+1)
		if source.Content[i].Tag == "!!merge" {
			for _, field := range b.merged(value, line) {
				if above, both := written[field.Key]; both {
					b.report(line, "kubectl lets this merge override %q of line %d, and other tools do not; move the merge above it", brief(field.Key), above)
				}
				set(field)
			}
			continue
		}
		value.Key, value.Line = b.key(source.Content[i], depth+1), line
		if first, repeated := written[value.Key]; repeated {
			fix := "keep one of them"
			if value.Key == "apiVersion" && depth == 0 {
				b.stop(line, fmt.Sprintf(`"apiVersion" is already set on line %d; put a line of --- between two objects`, first))
			} else if value.Key == "name" || value.Key == "key" {
				fix += `, or start a new item with "- "`
			}
			b.report(line, "%q is already set on line %d; %s", brief(value.Key), first, fix)
		}
		written[value.Key] = line
		set(value)
	}
	return fields
}

// merged returns the fields that a << key brings in. Of several mappings the first wins, so it comes last.
func (b *builder) merged(value *Node, line int) []*Node {
	sources := []*Node{value}
	if value.Type == List {
		sources = value.Children
	}
	var fields []*Node
	for i := len(sources) - 1; i >= 0; i-- {
		if sources[i].Type != Mapping {
			b.report(line, "<< merges only mappings")
			return nil
		}
		fields = append(fields, sources[i].Children...)
	}
	return fields
}

func (b *builder) key(source *yaml.Node, depth int) string {
	key := b.build(source, depth)
	if key.Type == Mapping || key.Type == List || key.Type == Null {
		b.report(source.Line, "a field's name must be text; if this is a template, render it first")
	}
	return fmt.Sprint(key.scalar)
}

// oldBooleans are true and false to kubectl, which reads YAML 1.1.
var oldBooleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}

func (b *builder) resolve(node *Node, source *yaml.Node) {
	node.Type, node.Text, node.scalar = String, source.Value, source.Value
	if truth, known := oldBooleans[source.Value]; known && source.Style == 0 {
		node.Type, node.scalar = Boolean, truth
		return
	}
	if tag := source.ShortTag(); tag == "!!str" || tag == "!!timestamp" || !strings.HasPrefix(tag, "!!") {
		return
	}
	var value any
	if err := source.Decode(&value); err != nil {
		b.report(source.Line, "the value is not of the type %s; remove the tag", brief(source.Tag))
	}
	switch value := value.(type) {
	case nil:
		node.Type, node.Text, node.scalar = Null, "", nil
	case string:
		node.Text, node.scalar = value, value
	case bool:
		node.Type, node.scalar = Boolean, value
	case int:
		node.Type, node.scalar = Integer, int64(value)
	case int64:
		node.Type, node.scalar = Integer, value
	case uint64:
		node.setNumber(float64(value))
	case float64:
		if math.IsInf(value, 0) || math.IsNaN(value) {
			b.report(source.Line, "JSON has no such number; put it in quotes")
		}
		node.setNumber(value)
	}
}
