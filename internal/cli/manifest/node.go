package manifest

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"drover.dev/drover/internal/lists"
)

// Type is the JSON type of a value, in the words that messages use.
type Type string

// The types of value.
const (
	Null    Type = "empty"
	Mapping Type = "a mapping"
	List    Type = "a list"
	String  Type = "text"
	Integer Type = "a whole number"
	Float   Type = "a number with a fraction"
	Boolean Type = "true or false"
)

// Node is one value of a document, with aliases and merges resolved.
type Node struct {
	Type Type
	// Key is the name of the field that holds the value, if one does.
	Key string
	// Line is that of the key, or else of the value.
	Line int
	// Text is a scalar as it was written, without its quotes.
	Text string
	// Children are the fields of a mapping or the items of a list.
	Children []*Node

	scalar any
}

// Get follows field names, and returns nil where one is missing or empty. A nil Node has no fields.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		if n == nil || n.Type != Mapping {
			return nil
		}
		n = lists.First(n.Children, func(child *Node) bool { return child.Key == key })
	}
	if n == nil || n.Type == Null {
		return nil
	}
	return n
}

// String returns a scalar as it was written, and "" for anything else.
func (n *Node) String() string {
	if n == nil {
		return ""
	}
	return n.Text
}

// Value returns the node in the types of an unstructured object. Empty fields are dropped, as the API server does.
func (n *Node) Value() any {
	switch n.Type {
	case Mapping:
		fields := make(map[string]any, len(n.Children))
		for _, child := range n.Children {
			if child.Type != Null {
				fields[child.Key] = child.Value()
			}
		}
		return fields
	case List:
		return append([]any{}, lists.Map(n.Children, (*Node).Value)...)
	default:
		return n.scalar
	}
}

// Path returns the path of the child at an index, given the node's own.
func (n *Node) Path(own string, index int) string {
	if n.Type == List {
		return own + "[" + strconv.Itoa(index) + "]"
	}
	return strings.TrimPrefix(own+"."+brief(n.Children[index].Key), ".")
}

// Find follows a path such as spec.taints[0].key as far as it exists, and returns what is left of it.
func (n *Node) Find(path string) (last *Node, rest string) {
	var best *Node
	path = strings.TrimPrefix(path, ".")
	for i, child := range n.Children {
		key := child.Key
		if n.Type == List {
			key = strconv.Itoa(i)
		}
		// A label's key has dots of its own, so the longest match wins.
		for _, spelling := range []string{key, "[" + key + "]"} {
			after, found := strings.CutPrefix(path, spelling)
			if found && spelling != "" && (after == "" || after[0] == '.' || after[0] == '[') && (best == nil || len(after) < len(rest)) {
				best, rest = child, after
			}
		}
	}
	if best == nil {
		return n, path
	}
	return best.Find(rest)
}

// nodeOf gives a value, as kubectl decodes it, the lines and the spelling of its source.
func nodeOf(value any, source *yaml.Node, line int) *Node {
	node, unknown := &Node{Line: line, Type: Null}, &yaml.Node{}
	source = cmp.Or(source.Alias, source)
	switch value := value.(type) {
	case map[string]any:
		node.Type = Mapping
		written := map[string][]*yaml.Node{}
		for _, pair := range pairsOf(source) {
			written[pair[0].Value] = pair
		}
		for key, field := range value {
			pair := append(slices.Clone(written[key]), unknown, unknown)
			child := nodeOf(field, pair[1], cmp.Or(pair[0].Line, line))
			child.Key, node.Children = key, append(node.Children, child)
		}
		slices.SortFunc(node.Children, func(a, b *Node) int { return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Key, b.Key)) })
	case []any:
		node.Type = List
		for i, item := range value {
			at := unknown
			if i < len(source.Content) {
				at = source.Content[i]
			}
			node.Children = append(node.Children, nodeOf(item, at, cmp.Or(at.Line, line)))
		}
	case string:
		node.Type, node.Text, node.scalar = String, value, value
	case bool, int64, float64:
		node.Type, node.Text, node.scalar = typeOf(reflect.TypeOf(value)), cmp.Or(source.Value, fmt.Sprint(value)), value
	}
	return node
}
