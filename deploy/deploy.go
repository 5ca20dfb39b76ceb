// Package deploy holds the manifests that install Drover.
package deploy

import (
	"embed"
	"encoding/json"
	"fmt"
	"io"
	"text/template"
)

// The default settings.
const (
	DefaultNamespace = "drover-system"
	DefaultImage     = "drover:latest"
)

//go:embed crds/*.yaml templates/*.yaml
var files embed.FS

// Settings are what differs between installations.
type Settings struct {
	Namespace string
	Image     string
}

// WriteCRDs writes the CustomResourceDefinitions.
func WriteCRDs(out io.Writer) error {
	entries, err := files.ReadDir("crds")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		content, err := files.ReadFile("crds/" + entry.Name())
		if err == nil {
			_, err = out.Write(content)
		}
		if err != nil {
			return fmt.Errorf("writing %s: %w", entry.Name(), err)
		}
	}
	return nil
}

// WriteAll writes a whole installation. The management cluster gets the workload permissions too, for local: true.
func WriteAll(out io.Writer, settings Settings) error {
	if err := WriteCRDs(out); err != nil {
		return err
	}
	return render(out, settings, "account.yaml", "management.yaml", "workload.yaml", "controller.yaml")
}

// WriteWorkload writes the account and the permissions that Drover needs in a workload cluster.
func WriteWorkload(out io.Writer, settings Settings) error {
	return render(out, settings, "account.yaml", "workload.yaml")
}

func render(out io.Writer, settings Settings, names ...string) error {
	// JSON strings are YAML strings, whatever they hold.
	quote := func(text string) (string, error) {
		quoted, err := json.Marshal(text)
		return string(quoted), err
	}
	templates, err := template.New("").Funcs(template.FuncMap{"quote": quote}).ParseFS(files, "templates/*.yaml")
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := templates.ExecuteTemplate(out, name, settings); err != nil {
			return fmt.Errorf("writing %s: %w", name, err)
		}
	}
	return nil
}
