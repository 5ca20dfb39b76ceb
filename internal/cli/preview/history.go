package preview

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/explain"
	"drover.dev/drover/internal/cli/terminal"
	"drover.dev/drover/internal/lists"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/revision"
)

// History is a deployment's revisions, oldest first.
type History struct {
	Revisions []Revision `json:"revisions"`
}

// Revision is one template that a deployment has had.
type Revision struct {
	Number  int       `json:"revision"`
	Set     string    `json:"machineSet"`
	Created time.Time `json:"created"`
	// Current is true if it is the deployment's template now.
	Current bool `json:"current"`
	// Reverted is true if its rollout stalled, and the deployment has gone back.
	Reverted bool         `json:"reverted,omitempty"`
	Machines int          `json:"machines"`
	Template v1.Blueprint `json:"template"`
	// Edits are the differences from the revision before.
	Edits []Edit `json:"edits,omitempty"`
}

// HistoryOf picks a deployment's revisions from its namespace's sets.
func HistoryOf(deployment *v1.MachineDeployment, sets []*v1.MachineSet) History {
	h, current := History{Revisions: []Revision{}}, revision.Of(deployment.Spec.Template.Spec.Blueprint).Whole
	for _, set := range slices.Backward(slices.SortedFunc(slices.Values(sets), revision.NewestFirst)) {
		if set.Spec.DeploymentName != deployment.Name || model.Deleting(set) {
			continue
		}
		template := set.Spec.Template.Spec.Blueprint
		r := Revision{
			Number: revision.Number(set), Set: set.Name, Created: set.CreationTimestamp.Time,
			Current: revision.Of(template).Whole == current, Machines: int(set.Status.Replicas), Template: template,
		}
		r.Reverted = r.Current && set.Annotations[v1.AnnotationReverted] != ""
		if len(h.Revisions) > 0 {
			r.Edits = BlueprintEdits(h.Revisions[len(h.Revisions)-1].Template, template)
		}
		h.Revisions = append(h.Revisions, r)
	}
	return h
}

// Find returns a revision by its number or, for 0, the latest one other than the current.
func (h History) Find(number int) (Revision, error) {
	var numbers []string
	for _, r := range slices.Backward(h.Revisions) {
		if number != 0 && r.Number == number || number == 0 && !r.Current {
			return r, nil
		}
		numbers = append(numbers, strconv.Itoa(r.Number))
	}
	if number == 0 || len(numbers) == 0 {
		return Revision{}, errors.New("it has no earlier revision")
	}
	return Revision{}, fmt.Errorf("it has no revision %d, only %s", number, strings.Join(numbers, ", "))
}

// Text returns the history as a table.
func (h History) Text(view explain.View) string {
	rows := [][]terminal.Cell{terminal.Cells("REVISION", "MACHINESET", "MACHINES", "AGE", "CHANGE")}
	for _, r := range h.Revisions {
		number, changes := strconv.Itoa(r.Number), lists.Map(r.Edits, Edit.String)
		if r.Reverted {
			number += " (current, reverted)"
		} else if r.Current {
			number += " (current)"
		}
		rows = append(rows, terminal.Cells(number, r.Set, strconv.Itoa(r.Machines), explain.Age(r.Created, view.Now), strings.Join(changes, "; ")))
	}
	return view.Screen.Table(rows)
}
