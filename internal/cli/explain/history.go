package explain

import (
	"slices"
	"strings"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/terminal"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/history"
)

// Happening is an entry of one cluster's history.
type Happening struct {
	Namespace     string `json:"namespace"`
	Cluster       string `json:"cluster"`
	history.Entry `json:",inline"`
}

// About reports whether it concerns an object of that name and one of the kinds, or something that belongs to it.
func (h *Happening) About(kinds []string, name string) bool {
	has := func(kind string) bool { return slices.Contains(kinds, kind) }
	return (h.Name == name && has(h.Kind)) || (h.Cluster == name && has(v1.KindWorkloadCluster)) ||
		(h.Pool == name && (has(v1.KindMachineDeployment) || has(v1.KindMachineSet)))
}

// DropStaleCauses keeps a change-cause only on the edit that set it. The annotation stays on the object after that.
func (h History) DropStaleCauses() {
	last := map[Ref]string{}
	for i := range h.Entries {
		if e := &h.Entries[i]; e.Action == history.Edited {
			ref := Ref{e.Kind, e.Namespace, e.Name}
			if last[ref] == e.ChangeCause {
				e.ChangeCause = ""
			} else {
				last[ref] = e.ChangeCause
			}
		}
	}
}

// Cause spells why it happened.
func (h *Happening) Cause() string {
	cause := strings.TrimPrefix(h.Reason+": "+h.Message, ": ")
	if h.Manager != "" {
		cause += "; by " + h.Manager
	}
	if h.ChangeCause != "" {
		cause += ": " + h.ChangeCause
	}
	return cause
}

// History is what has happened, oldest first.
type History struct {
	Entries  []Happening `json:"entries"`
	Warnings []string    `json:"warnings,omitempty"`
}

// Text returns the history as a table. No cause is cut short.
func (h History) Text(view View) string {
	rows, screen := [][]terminal.Cell{terminal.Cells("TIME", "OBJECT", "ACTION", "CAUSE")}, view.Screen
	for i := range h.Entries {
		entry := &h.Entries[i]
		object := Ref{Kind: entry.Kind, Name: entry.Name}.Arg()
		if view.Namespaces {
			object = entry.Namespace + " " + object
		}
		rows = append(rows, terminal.Cells(model.Timestamp(entry.Time), object, string(entry.Action), entry.Cause()))
	}
	text := "Nothing is on record.\n"
	if screen.Width = 0; len(h.Entries) > 0 {
		text = screen.Table(rows)
	}
	for _, warning := range h.Warnings {
		text += screen.Paint(terminal.Yellow, "Warning: "+warning) + "\n"
	}
	return text
}

// Gone is the end of a Machine that no longer exists.
type Gone struct {
	Ref `json:",inline"`
	// Summary says when and why it went.
	Summary string      `json:"gone"`
	Entries []Happening `json:"history"`
}

// Gone tells of the last Machine of that name, or returns nil if its removal is not on record.
func (h History) Gone(name string) *Gone {
	own := slices.DeleteFunc(slices.Clone(h.Entries), func(e Happening) bool { return !e.About([]string{v1.KindMachine}, name) })
	var end, decision *Happening
	for i := range own {
		switch own[i].Action {
		case history.Created, history.Adopted, history.Launched:
			end, decision = nil, nil
		case history.Replaced, history.Removed, history.Kept:
			decision = &own[i]
		case history.Deleted, history.Retained, history.Abandoned:
			end = &own[i]
		default:
		}
	}
	if end == nil && decision == nil {
		return nil
	}
	gone := &Gone{Ref: Ref{v1.KindMachine, own[0].Namespace, name}, Summary: "Machine " + name + " is gone.", Entries: own}
	if end != nil {
		gone.Summary = "Machine " + name + " has been gone since " + model.Timestamp(end.Time) + " (" + end.Cause() + ")."
	}
	if decision != nil {
		gone.Summary += " Its pool took it out at " + model.Timestamp(decision.Time) + ", for " + decision.Cause() + "."
	} else if end.Reason == "" {
		gone.Summary += " No pool is on record as having chosen it. Either a person or another program deleted it, or Drover was killed before it wrote the entry."
	}
	return gone
}

// Text returns the summary and the Machine's history.
func (g *Gone) Text(view View) string {
	return view.Screen.Paint(terminal.Bold, g.Summary) + "\n\n" + History{Entries: g.Entries}.Text(view)
}
