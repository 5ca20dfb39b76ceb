package terminal

import (
	"strings"
	"unicode/utf8"

	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/lists"
)

// proseWidth is the widest that a paragraph gets on a terminal.
const proseWidth = 110

// Cell is a piece of text in one colour. The text need not be safe.
type Cell struct {
	Text   string
	Colour Colour
}

// Cells returns plain cells.
func Cells(texts ...string) []Cell {
	return lists.Map(texts, func(text string) Cell { return Cell{Text: text} })
}

// Table returns rows in aligned columns. On a terminal the last column is cut to fit, while some room is left for it.
func (s Screen) Table(rows [][]Cell) string {
	const gap, leastRoom = 3, 20
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(sanitize.Line(cell.Text)))
		}
	}
	var table strings.Builder
	for _, row := range rows {
		line, used := "", 0
		for i, cell := range row {
			text := []rune(sanitize.Line(cell.Text))
			if room := s.Width - used; i == len(row)-1 && room >= leastRoom && len(text) > room {
				text = append(text[:room-1], '…')
			}
			line += s.Paint(cell.Colour, string(text)) + strings.Repeat(" ", widths[i]+gap-len(text))
			used += widths[i] + gap
		}
		table.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return table.String()
}

// Page builds text for a screen. All that it is given is made safe.
type Page struct {
	Screen Screen
	text   strings.Builder
}

func (p *Page) String() string { return p.text.String() }

// Line adds cells side by side, as one line.
func (p *Page) Line(cells ...Cell) {
	for _, cell := range cells {
		p.text.WriteString(p.Screen.Paint(cell.Colour, cell.Text))
	}
	p.text.WriteByte('\n')
}

// Blank adds an empty line, except at the top.
func (p *Page) Blank() {
	if p.text.Len() > 0 {
		p.Line()
	}
}

// Heading starts a section.
func (p *Page) Heading(text string) {
	p.Blank()
	p.Line(Cell{Text: text, Colour: Bold})
}

// Table adds a table.
func (p *Page) Table(rows [][]Cell) { p.text.WriteString(p.Screen.Table(rows)) }

// Wrap adds a paragraph after a prefix, unless it is empty. In a pipe it stays one line, for grep.
func (p *Page) Wrap(prefix, text string) {
	width := min(p.Screen.Width, proseWidth)
	line, indent := "", strings.Repeat(" ", utf8.RuneCountInString(prefix))
	for word := range strings.FieldsSeq(sanitize.Line(text)) {
		switch {
		case line == "":
			line = prefix + word
		case width > 0 && utf8.RuneCountInString(line+word) >= width:
			p.Line(Cell{Text: line})
			line = indent + word
		default:
			line += " " + word
		}
	}
	if line != "" {
		p.Line(Cell{Text: line})
	}
}
