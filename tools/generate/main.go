// Command generate writes the files that follow from the CRDs and the chart. Run it in the repository's root.
package main

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"drover.dev/drover/deploy"
)

// generated gives each file's path in the repository.
var generated = map[string]func(io.Writer) error{
	"deploy/controller.yaml": writeBase,
	"docs/reference/api.md":  writeReference,
}

func main() {
	for path, write := range generated {
		var content bytes.Buffer
		err := write(&content)
		if err == nil {
			err = os.WriteFile(filepath.FromSlash(path), content.Bytes(), 0o600)
		}
		if err != nil {
			log.Fatalf("%s: %v", path, err)
		}
	}
}

func writeBase(out io.Writer) error {
	fmt.Fprintln(out, "# Generated from chart/ by make generate. Do not edit.")
	return deploy.WriteController(out, deploy.Settings{Namespace: deploy.DefaultNamespace, Image: deploy.DefaultImage})
}
