package explain

import (
	"fmt"
	"strings"

	"drover.dev/drover/internal/cli/terminal"
	"drover.dev/drover/internal/model"
)

// Text returns the explanation for a person.
func (e *Explanation) Text(view View) string {
	page := &terminal.Page{Screen: view.Screen}
	if e.Ready {
		page.Line(terminal.Cell{Text: e.String() + ": "}, terminal.Cell{Text: "Ready", Colour: terminal.Green})
	} else {
		e.writeCause(page, view)
	}
	for _, note := range e.Notes {
		subject := note.String()
		if note.Others > 0 {
			subject += fmt.Sprintf(" and %d more", note.Others)
		}
		page.Blank()
		page.Line(terminal.Cell{Text: "Also", Colour: terminal.Bold}, terminal.Cell{Text: ", " + subject + ": "}, terminal.Cell{Text: note.Reason, Colour: colourOf(note.Reason)})
		page.Wrap("  ", note.Message)
		writeSteps(page, note.Advice.Steps[:min(len(note.Advice.Steps), 1)])
	}
	if len(e.Timeline) > 0 {
		page.Heading("Timeline")
		var rows [][]terminal.Cell
		for _, moment := range e.Timeline {
			rows = append(rows, terminal.Cells("  "+Age(moment.Time, view.Now)+" ago", moment.Name, moment.What))
		}
		page.Table(rows)
	}
	if console := e.Console; console != nil {
		page.Heading("Console log of " + console.Machine)
		page.Wrap("  ", console.Error)
		if console.Failure != "" {
			page.Wrap("  ", "The bootstrap "+console.Failure)
		}
		for _, line := range console.Lines {
			page.Line(terminal.Cell{Text: "  " + line, Colour: terminal.Faint})
		}
	}
	return page.String()
}

func (e *Explanation) writeCause(page *terminal.Page, view View) {
	for i, link := range e.Chain {
		branch, since := "", ""
		if i > 0 {
			branch = strings.Repeat("   ", i-1) + "└─ "
		}
		if !link.Since.IsZero() && i == len(e.Chain)-1 {
			since = ", for " + Age(link.Since, view.Now)
		}
		page.Line(terminal.Cell{Text: branch + link.String() + ": "}, terminal.Cell{Text: link.Reason, Colour: colourOf(link.Reason)}, terminal.Cell{Text: since})
		page.Wrap(strings.Repeat("   ", i+1), link.Message)
	}
	page.Heading("What it means")
	page.Wrap("  ", e.Advice.Meaning)
	page.Heading("What Drover does next")
	page.Wrap("  ", e.Advice.Next)
	switch at := model.Timestamp(e.NextAt); {
	case e.NextAt.IsZero():
	case !e.NextAt.After(view.Now):
		page.Wrap("  ", "That is due now.")
	case strings.Contains(e.Advice.Next, at):
		page.Wrap("  ", "That is in "+Age(view.Now, e.NextAt)+".")
	default:
		page.Wrap("  ", fmt.Sprintf("The next try is in %s, at %s.", Age(view.Now, e.NextAt), at))
	}
	page.Heading("What you can do")
	writeSteps(page, e.Advice.Steps)
}

func writeSteps(page *terminal.Page, steps []Step) {
	for _, step := range steps {
		if step.Command == "" {
			page.Wrap("  - ", step.Text)
			continue
		}
		page.Wrap("  - ", step.Text+":")
		page.Line(terminal.Cell{Text: "      " + step.Command, Colour: terminal.Bold})
	}
}
