package preview

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"drover.dev/drover/internal/cli/explain"
	"drover.dev/drover/internal/cli/terminal"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
)

const (
	listedSteps  = 4
	longestValue = 80
)

// String spells an edit on one line.
func (e Edit) String() string {
	spell := func(value json.RawMessage) string {
		return sanitize.Shorten(cmp.Or(string(value), "unset"), longestValue)
	}
	return fmt.Sprintf("%s: %s → %s", e.Field, spell(e.From), spell(e.To))
}

// Text returns the plan for a person. Unless the view is unfolded, it leaves out the middle of a long rollout.
func (p *Plan) Text(view explain.View) string {
	page := &terminal.Page{Screen: view.Screen}
	spacious := false
	for _, o := range p.Objects {
		detailed := len(o.Edits)+len(o.Warnings) > 0 || o.Machines != nil
		if spacious || detailed {
			page.Blank()
		}
		spacious = detailed
		colour := map[Action]terminal.Colour{Create: terminal.Green, Update: terminal.Yellow, Unchanged: terminal.Faint}[o.Action]
		page.Line(terminal.Cell{Text: fmt.Sprintf("%s %s/%s: ", o.Kind, o.Namespace, o.Name)}, terminal.Cell{Text: string(o.Action), Colour: colour})
		for _, edit := range o.Edits {
			page.Line(terminal.Cell{Text: "  " + edit.String()})
		}
		if o.Machines != nil {
			o.Machines.write(page, view.Unfolded)
		}
		for _, warning := range o.Warnings {
			page.Wrap("  Warning: ", warning)
		}
	}
	summary := fmt.Sprintf("Machines: %d to create, %d to replace, %d to change in place, %d to delete", p.Total.Create, p.Total.Replace, p.Total.Change, p.Total.Delete)
	if p.Total.Adopt > 0 {
		summary += fmt.Sprintf(", %d to adopt", p.Total.Adopt)
	}
	if p.Total.Held > 0 {
		summary += fmt.Sprintf(", %d held back", p.Total.Held)
	}
	page.Heading(summary + ".")
	if p.Cost != nil && len(p.Cost.Monthly)+p.Cost.Unknown > 0 {
		page.Wrap("", "Difference in cost, a month: "+p.Cost.Text(true)+".")
		for _, warning := range p.PriceWarnings {
			page.Wrap("  Note: ", warning)
		}
	}
	return page.String()
}

func (m *Machines) write(page *terminal.Page, unfolded bool) {
	names := model.Some
	if unfolded {
		names = func(all []string) string { return strings.Join(all, ", ") }
	}
	if len(m.Adopted) > 0 {
		page.Wrap("  ", "Adopt, if their servers are found: "+names(m.Adopted))
	}
	if len(m.InPlace) > 0 {
		page.Wrap("  ", "Change in place: "+names(m.InPlace))
	}
	if len(m.Steps) > 1 {
		shared := ""
		if m.MaxDisrupted > 0 {
			shared = fmt.Sprintf(", and the cluster's maxDisrupted %d", m.MaxDisrupted)
		}
		page.Wrap("  ", fmt.Sprintf("In this order, within maxSurge %d and maxUnavailable %d%s:", m.MaxSurge, m.MaxUnavailable, shared))
	}
	for number, left := 1, m.Steps; len(left) > 0; number++ {
		if left[0].Condensed || !unfolded && number >= listedSteps && len(left) > 2 {
			rest := Step{}
			for _, step := range left {
				rest.Create, rest.Delete = rest.Create+step.Create, append(rest.Delete, step.Delete...)
			}
			page.Wrap("    ", "And so on: "+rest.describe(names))
			break
		}
		text := left[0].describe(names)
		// A successor and the Machine that it relieves read better on one line.
		if len(left) > 1 && len(left[0].Delete) == 0 && left[1].Create == 0 && !left[1].Condensed {
			left = left[1:]
			text += ", then " + left[0].describe(names)
		}
		if left = left[1:]; len(m.Steps) == 1 {
			page.Wrap("  ", strings.ToUpper(text[:1])+text[1:])
		} else {
			page.Wrap(fmt.Sprintf("    %d. ", number), text)
		}
	}
	if len(m.Waiting) > 0 {
		page.Wrap("  ", "Outdated, and held back: "+grouped(m.Waiting, names))
	}
	if m.Blocked != nil {
		page.Wrap("  ", fmt.Sprintf("Blocked by %s: %s", m.Blocked.Reason, m.Blocked.Message))
	}
}

func (s Step) describe(names func([]string) string) string {
	var parts []string
	if s.Create > 0 {
		parts = append(parts, "create "+explain.Plural(s.Create, "Machine"))
	}
	if len(s.Delete) > 0 {
		parts = append(parts, "delete "+grouped(s.Delete, names))
	}
	return strings.Join(parts, "; ")
}

// grouped names together the Machines that go for one cause.
func grouped(removals []Removal, names func([]string) string) string {
	machines := map[string][]string{}
	for _, removal := range removals {
		machines[removal.Because] = append(machines[removal.Because], removal.Machine)
	}
	causes := lists.Unique(lists.Map(removals, func(removal Removal) string { return removal.Because }))
	return strings.Join(lists.Map(causes, func(cause string) string { return fmt.Sprintf("%s (%s)", names(machines[cause]), cause) }), ", ")
}
