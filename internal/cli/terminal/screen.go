// Package terminal prepares text for a person's screen.
package terminal

import (
	"io"
	"os"

	"golang.org/x/term"

	"drover.dev/drover/internal/cloud/sanitize"
)

// Colour is a way to set text off.
type Colour string

// The colours, as their SGR codes.
const (
	Plain  Colour = ""
	Bold   Colour = "1"
	Faint  Colour = "2"
	Red    Colour = "31"
	Green  Colour = "32"
	Yellow Colour = "33"
)

// Screen is what an output can do. The zero value is a file or a pipe.
type Screen struct {
	// Interactive is set on a terminal that can redraw.
	Interactive bool
	Coloured    bool
	// Width and Height are zero where there is no limit.
	Width, Height int
}

// Of describes an output. It honours NO_COLOR and TERM=dumb.
func Of(out io.Writer) Screen {
	file, ok := out.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return Screen{}
	}
	width, height, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return Screen{}
	}
	return Screen{Interactive: true, Coloured: os.Getenv("NO_COLOR") == "", Width: width, Height: height}
}

// Paint returns text made Safe, and in a colour if the screen has any.
func (s Screen) Paint(colour Colour, text string) string {
	if !s.Coloured || colour == Plain || text == "" {
		return sanitize.Line(text)
	}
	return "\x1b[" + string(colour) + "m" + sanitize.Line(text) + "\x1b[0m"
}
