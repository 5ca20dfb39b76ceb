package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"drover.dev/drover/internal/lists"
)

// Document is one object of any kind, as it stands in a file.
type Document struct {
	File                              string
	APIVersion, Kind, Namespace, Name string
	// Root is a mapping.
	Root *Node
}

// String returns the kind and the name.
func (d Document) String() string {
	return strings.TrimSuffix(brief(d.Kind)+"/"+brief(d.Name), "/")
}

// Problem places a message at a field, or at the nearest one above it that the file has.
func (d Document) Problem(field, format string, args ...any) Problem {
	node, _ := d.Root.Find(field)
	return d.ProblemAt(node, field, format, args...)
}

// ProblemAt places a message at a node, whose path is field.
func (d Document) ProblemAt(node *Node, field, format string, args ...any) Problem {
	return Problem{File: d.File, Line: node.Line, Object: d.String(), Field: field, Message: fmt.Sprintf(format, args...)}
}

// JSON returns the object as kubectl would send it.
func (d Document) JSON() ([]byte, error) { return json.Marshal(d.Root.Value()) }

// Parse returns the documents of one file, YAML or JSON, with Lists unfolded and empty ones left out.
// A document that has a problem is left out too.
func Parse(file string, data []byte) ([]Document, Problems) {
	text, failure := plainText(data)
	var roots []*yaml.Node
	if failure == nil {
		roots, failure = parse(text)
	}
	var l linter
	var documents []Document
	kubectl := utilyaml.NewYAMLOrJSONDecoder(strings.NewReader(text), 4096)
	for _, root := range slices.DeleteFunc(roots, func(root *yaml.Node) bool { return root.ShortTag() == "!!null" }) {
		before := len(l.problems)
		l.firstLine = root.Line
		if l.walk(root, 0); l.stopped {
			break
		}
		switch value, err := nextValue(kubectl); {
		case len(l.problems) > before:
		case errors.Is(err, io.EOF):
			l.stop(root.Line, "kubectl would never see this object; save the file with LF or CRLF line ends, and start the object after a line of --- alone")
		case err != nil && failure == nil:
			l.stop(root.Line, "kubectl cannot read this object; leave --- on a line of its own, and put a value such as .inf or one with a ! tag in quotes")
		case err == nil:
			documents = append(documents, l.documents(file, nodeOf(value, root, root.Line))...)
		}
	}
	if failure != nil {
		l.problems = append(l.problems, *failure)
	} else if len(l.problems) == 0 {
		if _, err := nextValue(kubectl); !errors.Is(err, io.EOF) {
			l.stop(lineAt(text, len(text)-1), "kubectl cannot read the end of this file; remove what follows the last object")
		}
	}
	for i := range l.problems {
		l.problems[i].File = file
	}
	return documents, l.problems
}

// nextValue returns the next document that is not empty.
func nextValue(decoder *utilyaml.YAMLOrJSONDecoder) (value any, err error) {
	for value == nil && err == nil {
		var raw json.RawMessage
		if err = decoder.Decode(&raw); err == nil && len(raw) > 0 {
			err = utiljson.Unmarshal(raw, &value)
		}
	}
	return value, err
}

// parse finds the lines, which kubectl's own decoder does not keep.
func parse(text string) ([]*yaml.Node, *Problem) {
	marks := 0
	for _, mark := range []string{"\n", ",", "[", "{", "- ", "? "} {
		marks += strings.Count(text, mark)
	}
	if marks > MaxMarks {
		return nil, &Problem{Line: 1, Message: fmt.Sprintf("the file is over the limit of %d lines, commas and brackets; split it", MaxMarks)}
	}
	if !utilyaml.IsJSONBuffer([]byte(text)) {
		return parseYAML(text)
	}
	roots, failure := parseJSON(text)
	if failure != nil && failure.Message != tooDeep {
		// Comments, a last comma and --- between objects make it YAML.
		if lenient, err := decodeAll(text); err == nil {
			return lenient, nil
		}
	}
	return roots, failure
}

func (l *linter) documents(file string, node *Node) []Document {
	document := Document{
		File: file, Root: node, APIVersion: node.Get("apiVersion").String(), Kind: node.Get("kind").String(),
		Namespace: node.Get("metadata", "namespace").String(), Name: node.Get("metadata", "name").String(),
	}
	isList := strings.HasSuffix(document.Kind, "List") && (node.Get("items") != nil || document.Name == "")
	switch {
	case node.Type == Null:
	case node.Type == List:
		l.report(node.Line, "kubectl takes no bare list; put the objects under the items of a v1 List, or one after the other")
	case node.Type != Mapping:
		l.report(node.Line, "this is not a Kubernetes object, which starts with apiVersion and kind; a comment starts with #")
	case l.misindented(node):
	case document.APIVersion == "":
		l.missing(node, "apiVersion")
	case document.Kind == "":
		l.missing(node, "kind")
	case isList && node.Get("items") == nil:
		if slip := nearField(node, "items"); slip != nil {
			l.missing(node, "items")
		}
	case isList:
		return l.items(document, node.Get("items"))
	default:
		return []Document{document}
	}
	return nil
}

func (l *linter) items(list Document, items *Node) []Document {
	if items.Type != List {
		l.report(items.Line, `items must be a list: start each with "- "`)
		return nil
	}
	var documents []Document
	for _, item := range items.Children {
		// The API server leaves the kind out of the items of a list of one kind.
		if kind := strings.TrimSuffix(list.Kind, "List"); kind != "" && item.Type == Mapping && item.Get("kind") == nil && item.Get("apiVersion") == nil {
			item.Children = append(item.Children,
				&Node{Type: String, Key: "apiVersion", Line: item.Line, Text: list.APIVersion, scalar: list.APIVersion},
				&Node{Type: String, Key: "kind", Line: item.Line, Text: kind, scalar: kind})
		}
		documents = append(documents, l.documents(list.File, item)...)
	}
	return documents
}

// misindented reports indentation pasted from a web page, which makes every field one of the top level.
func (l *linter) misindented(object *Node) bool {
	for _, field := range object.Children {
		if strings.HasPrefix(field.Key, "\ufeff") {
			l.report(field.Line, "this line starts with a byte-order mark, as joined files do; remove it")
			return true
		}
		if strings.HasPrefix(field.Key, "\u00a0") {
			l.report(field.Line, "this line is indented with no-break spaces; replace them with plain ones")
			return true
		}
	}
	return false
}

func (l *linter) missing(object *Node, name string) {
	if slip := nearField(object, name); slip != nil {
		l.report(slip.Line, "unknown field %q; did you mean %q?", brief(slip.Key), name)
		return
	}
	l.report(object.Line, "this object has no %s; add it", name)
}

func nearField(object *Node, name string) *Node {
	return lists.First(object.Children, func(field *Node) bool { return field.Key != name && Nearest(field.Key, []string{name}) != "" })
}
