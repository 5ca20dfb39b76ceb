package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/terminal"
	"drover.dev/drover/internal/cloud/sanitize"
	"drover.dev/drover/internal/model"
)

// listedPerReason is how many of a pool's Machines with one reason get a line each.
const listedPerReason = 3

// View is how to show something as text.
type View struct {
	Screen terminal.Screen
	Shell  Shell
	Now    time.Time
	// Unfolded gives every Machine a line.
	Unfolded bool
	// Namespaces adds a column for them.
	Namespaces bool
	// Wide adds columns for addresses and versions.
	Wide bool
}

// Text returns the tree as a table.
func (s Status) Text(view View) string {
	t := &treeTable{View: view, said: map[string]string{}}
	t.add("NAMESPACE", t.widened(terminal.Cells("NAME", "READY", "STATUS", "SINCE", "MESSAGE"), "ADDRESS", "VERSION")...)
	roots := slices.Concat(s.Clusters, s.Accounts)
	for _, node := range roots {
		t.tree(node, "", "")
	}
	text := view.Screen.Table(t.rows)
	for _, node := range s.Clusters {
		text += node.ControlPlane.text(node.Name, view)
	}
	if node := firstUnready(roots); node != nil && !s.Ready {
		text += "\nFor the cause and the next step: " + sanitize.Line(view.Shell.Command("drover why "+node.Arg(), node.Namespace)) + "\n"
	}
	return text
}

type treeTable struct {
	View
	rows [][]terminal.Cell
	// said has, for each long message, the object that it is shown on.
	said map[string]string
}

func (t *treeTable) widened(cells []terminal.Cell, more ...string) []terminal.Cell {
	if !t.Wide {
		return cells
	}
	return slices.Insert(cells, len(cells)-1, terminal.Cells(more...)...)
}

func (t *treeTable) add(namespace string, cells ...terminal.Cell) {
	if t.Namespaces {
		cells = slices.Insert(cells, 0, terminal.Cell{Text: namespace})
	}
	t.rows = append(t.rows, cells)
}

// tree adds a node after the branch, and its children after the indent.
func (t *treeTable) tree(node Node, branch, indent string) {
	count, message := "", cmp.Or(node.Message, node.Detail)
	if node.Machines != nil {
		count = node.Machines.String()
	}
	if t.Wide && message == node.Version {
		message = ""
	}
	// What an object only quotes from one below it shows there.
	if strings.HasPrefix(node.by.Kind, v1.KindMachine) && strings.HasPrefix(message, model.Naming(node.by)) && len(node.Children) > 0 {
		message = ""
	}
	label := node.String()
	if node.Kind == "" {
		label = node.Name
	}
	message = t.once(message, label)
	cells := []terminal.Cell{{Text: branch + label}, {Text: count}, verdict(node), {Text: Age(node.Since, t.Now)}, {Text: message}}
	t.add(node.Namespace, t.widened(cells, node.Address, node.Version)...)

	children := node.Children
	if !t.Unfolded {
		children = fold(children)
	}
	for i, child := range children {
		if i < len(children)-1 {
			t.tree(child, indent+"├─ ", indent+"│  ")
		} else {
			t.tree(child, indent+"└─ ", indent+"   ")
		}
	}
}

// once points to the line that already has a long message.
func (t *treeTable) once(message, label string) string {
	const long = 80
	if first, repeated := t.said[message]; repeated {
		return "as for " + first
	} else if len(message) > long {
		t.said[message] = label
	}
	return message
}

func verdict(node Node) terminal.Cell {
	switch {
	case node.none():
		return terminal.Cell{Text: v1.ReasonReady, Colour: terminal.Green}
	case node.Ready:
		return terminal.Cell{Text: v1.ReasonReady + ", " + node.Reason, Colour: terminal.Yellow}
	}
	return terminal.Cell{Text: node.Reason, Colour: colourOf(node.Reason)}
}

// colourOf tells what passes by itself from what needs a person.
func colourOf(reason string) terminal.Colour {
	if model.Severity(reason) <= model.Severity(v1.ReasonNodeNotJoined) {
		return terminal.Yellow
	}
	return terminal.Red
}

// fold replaces the Machines that are Ready, and all but the first few of those with one reason, by a count.
func fold(nodes []Node) []Node {
	var folded []Node
	for len(nodes) > 0 {
		first, length := nodes[0], 1
		for length < len(nodes) && first.Kind == v1.KindMachine && nodes[length].Reason == first.Reason && nodes[length].Ready == first.Ready {
			length++
		}
		listed, label := listedPerReason, "and %d more"
		if first.Ready {
			listed, label = 0, "%d Machines"
		}
		if length <= listed+1 {
			listed = length
		}
		folded = append(folded, nodes[:listed]...)
		if listed < length {
			name := fmt.Sprintf(label, length-listed)
			folded = append(folded, Node{Finding: Finding{Ref: Ref{Namespace: first.Namespace, Name: name}, Reason: first.Reason}, Ready: first.Ready})
		}
		nodes = nodes[length:]
	}
	return folded
}
