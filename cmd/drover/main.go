// Command drover is the controller, and the operator's commands.
package main

import (
	"os"

	"drover.dev/drover/internal/cli"
)

func main() { os.Exit(cli.Main()) }
