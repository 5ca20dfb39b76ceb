package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

var errTooDeep = errors.New(tooDeep)

// jsonReader reads JSON into the YAML parser's nodes. That parser itself knows neither all of JSON's
// escapes nor one value after another, as jq prints them.
type jsonReader struct {
	text         string
	decoder      *json.Decoder
	offset, line int
}

func parseJSON(text string) ([]*yaml.Node, *Problem) {
	reader := jsonReader{text: text, decoder: json.NewDecoder(strings.NewReader(text)), line: 1}
	reader.decoder.UseNumber()
	var roots []*yaml.Node
	for strings.TrimLeft(text[reader.offset:], " \t\r\n") != "" {
		root, err := reader.value(0)
		if err != nil {
			return nil, reader.explain(err)
		}
		roots = append(roots, root)
	}
	return roots, nil
}

func (r *jsonReader) explain(err error) *Problem {
	line := lineAt(r.text, int(r.decoder.InputOffset()))
	switch {
	case errors.Is(err, errTooDeep):
		return &Problem{Line: line, Message: tooDeep}
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return &Problem{Line: line, Message: "the JSON ends too early; close every quote and bracket"}
	default:
		return &Problem{Line: line, Message: fmt.Sprintf("not valid JSON: %v; look for a missing comma, quote or bracket", err)}
	}
}

func (r *jsonReader) token() (json.Token, error) {
	token, err := r.decoder.Token()
	end := int(r.decoder.InputOffset())
	r.line, r.offset = r.line+strings.Count(r.text[r.offset:end], "\n"), end
	return token, err
}

func (r *jsonReader) value(depth int) (*yaml.Node, error) {
	token, err := r.token()
	if err != nil {
		return nil, err
	}
	if depth > MaxDepth {
		return nil, errTooDeep
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line}
	switch token := token.(type) {
	case nil:
		node.Value = "null"
	case string:
		node.Value, node.Style = token, yaml.DoubleQuotedStyle
	case json.Delim:
		if node.Kind = yaml.MappingNode; token == '[' {
			node.Kind = yaml.SequenceNode
		}
		for r.decoder.More() {
			child, err := r.value(depth + 1)
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, child)
		}
		_, err = r.token()
	default:
		node.Value = fmt.Sprint(token)
	}
	return node, err
}
