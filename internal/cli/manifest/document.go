package manifest

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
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
	roots, failure := parse(data)
	var documents []Document
	var b builder
	for _, root := range roots {
		before := len(b.problems)
		b.firstLine = root.Line
		if node := b.build(root, 0); len(b.problems) == before && !b.stopped {
			documents = append(documents, b.documents(file, node)...)
		}
	}
	if failure != nil {
		b.problems = append(b.problems, *failure)
	}
	for i := range b.problems {
		b.problems[i].File = file
	}
	return documents, b.problems
}

var startsAsJSON = regexp.MustCompile(`^\s*(\[\s*)*(\{\s*["}]|\])`)

func parse(data []byte) ([]*yaml.Node, *Problem) {
	text, failure := plainText(data)
	if failure != nil {
		return nil, failure
	}
	marks := 0
	for _, mark := range []string{"\n", ",", "[", "{", "- ", "? "} {
		marks += strings.Count(text, mark)
	}
	if marks > MaxMarks {
		return nil, &Problem{Line: 1, Message: fmt.Sprintf("the file is over the limit of %d lines, commas and brackets; split it", MaxMarks)}
	}
	if !startsAsJSON.MatchString(text) {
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

func (b *builder) documents(file string, node *Node) []Document {
	document := Document{
		File: file, Root: node, APIVersion: node.Get("apiVersion").String(), Kind: node.Get("kind").String(),
		Namespace: node.Get("metadata", "namespace").String(), Name: node.Get("metadata", "name").String(),
	}
	isList := strings.HasSuffix(document.Kind, "List") && (node.Get("items") != nil || document.Name == "")
	switch {
	case node.Type == Null:
	case node.Type == List:
		return b.items(document, node)
	case node.Type != Mapping:
		b.report(node.Line, "this is not a Kubernetes object, which starts with apiVersion and kind; a comment starts with #")
	case b.misindented(node):
	case document.APIVersion == "":
		b.missing(node, "apiVersion")
	case document.Kind == "":
		b.missing(node, "kind")
	case isList && node.Get("items") == nil:
		if slip := nearField(node, "items"); slip != nil {
			b.missing(node, "items")
		}
	case isList:
		return b.items(document, node.Get("items"))
	default:
		return []Document{document}
	}
	return nil
}

func (b *builder) items(list Document, items *Node) []Document {
	if items.Type != List {
		b.report(items.Line, `items must be a list: start each with "- "`)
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
		documents = append(documents, b.documents(list.File, item)...)
	}
	return documents
}

// misindented reports indentation pasted from a web page, which makes every field one of the top level.
func (b *builder) misindented(object *Node) bool {
	for _, field := range object.Children {
		if strings.HasPrefix(field.Key, "\u00a0") {
			b.report(field.Line, "this line is indented with no-break spaces; replace them with plain ones")
			return true
		}
	}
	return false
}

func (b *builder) missing(object *Node, name string) {
	if slip := nearField(object, name); slip != nil {
		b.report(slip.Line, "unknown field %q; did you mean %q?", brief(slip.Key), name)
		return
	}
	b.report(object.Line, "this object has no %s; add it", name)
}

func nearField(object *Node, name string) *Node {
	for _, field := range object.Children {
		if field.Key != name && Nearest(field.Key, []string{name}) != "" {
			return field
		}
	}
	return nil
}
