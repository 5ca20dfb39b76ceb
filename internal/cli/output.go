package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"drover.dev/drover/internal/cli/explain"
	"drover.dev/drover/internal/cli/terminal"
	"drover.dev/drover/internal/cloud/sanitize"
)

// format is the value of -o. The zero value is text for people.
type format string

const (
	formatText format = ""
	formatJSON format = "json"
	formatYAML format = "yaml"
)

// addTo gives a command -o.
func (f *format) addTo(command *cobra.Command) {
	command.Flags().VarP(f, "output", "o", "print json or yaml instead of text")
	completeFlag(command, "output", func(context.Context) []string { return []string{string(formatJSON), string(formatYAML)} })
}

func (f *format) String() string { return string(*f) }

func (*format) Type() string { return "format" }

func (f *format) Set(value string) error {
	if *f = format(value); *f != formatJSON && *f != formatYAML {
		return errors.New("use json or yaml")
	}
	return nil
}

// wideFormat is the value of -o for a command whose text can have more columns.
type wideFormat struct {
	format
	wide bool
}

func (f *wideFormat) addTo(command *cobra.Command) {
	command.Flags().VarP(f, "output", "o", "print json or yaml instead of text, or wide for more columns")
	completeFlag(command, "output", func(context.Context) []string { return []string{string(formatJSON), string(formatYAML), "wide"} })
}

func (f *wideFormat) Set(value string) error {
	if f.wide = value == "wide"; f.wide {
		f.format = formatText
	} else if f.format.Set(value) != nil {
		return errors.New("use json or yaml, or else wide")
	}
	return nil
}

// print writes a result in the chosen format. Only for text does it call text, which must make what it returns safe.
func (f format) print(out io.Writer, result any, text func(terminal.Screen) string) error {
	if f == formatText {
		_, err := io.WriteString(out, text(terminal.Of(out)))
		return err
	}
	data, err := f.encode(result)
	if err != nil {
		return fmt.Errorf("encoding the result: %w", err)
	}
	_, err = out.Write(data)
	return err
}

// show is print for a result that spells itself.
func (f format) show(command *cobra.Command, result interface{ Text(explain.View) string }, view explain.View) error {
	return f.print(command.OutOrStdout(), result, func(terminal.Screen) string { return result.Text(view) })
}

// encode also escapes the control characters that JSON allows in a string.
func (f format) encode(result any) ([]byte, error) {
	var plain, safe bytes.Buffer
	encoder := json.NewEncoder(&plain)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(result); err != nil {
		return nil, err
	}
	for _, r := range plain.String() {
		if r != '\n' && sanitize.Acts(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	if f == formatYAML {
		return yaml.JSONToYAML(safe.Bytes())
	}
	return safe.Bytes(), nil
}
