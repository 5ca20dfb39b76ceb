package migrate

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"drover.dev/drover/internal/cli/manifest"
	"drover.dev/drover/internal/lists"
)

// source is a peer's object. It remembers which fields were taken, so that all others can be listed.
type source struct {
	manifest.Document
	// settled are the fields that were taken or explained, with all below them.
	settled map[*manifest.Node]bool
	notes   manifest.Problems
	// anyCase is the path below which the peer takes a key in any case, as encoding/json does.
	anyCase string
}

// field is a place in a source. One that is absent reads as empty.
type field struct {
	of   *source
	node *manifest.Node
	path string
}

func newSource(document manifest.Document) *source {
	s := &source{Document: document, settled: map[*manifest.Node]bool{}}
	// What the API server and the peer keep for themselves.
	for _, path := range []string{
		"apiVersion", "kind", "status", "metadata.name", "metadata.namespace", "metadata.uid", "metadata.resourceVersion", "metadata.generation",
		"metadata.creationTimestamp", "metadata.managedFields", "metadata.ownerReferences", "metadata.finalizers",
	} {
		s.at(path).settle()
	}
	s.at("metadata.annotations").key("kubectl.kubernetes.io/last-applied-configuration").settle()
	return s
}

func (s *source) at(path string) field { return field{s, s.Root, ""}.at(path) }

// at follows names that are joined by dots.
func (f field) at(path string) field {
	for name := range strings.SplitSeq(path, ".") {
		f = f.key(name)
	}
	return f
}

func (f field) key(name string) field {
	if f.of.anyCase != "" && strings.HasPrefix(f.path, f.of.anyCase) {
		for _, child := range slices.Backward(f.children()) {
			if strings.EqualFold(child.node.Key, name) {
				return child
			}
		}
	}
	return field{f.of, f.node.Get(name), strings.TrimPrefix(f.path+"."+name, ".")}
}

// or returns the first of two spellings that is set.
func (f field) or(other field) field {
	if !f.set() && other.set() {
		return other
	}
	return f
}

func (f field) scalar() bool {
	return f.node != nil && f.node.Type != manifest.Mapping && f.node.Type != manifest.List
}

func (f field) set() bool { return f.node != nil && (f.node.Text != "" || len(f.node.Children) > 0) }

func (f field) children() (all []field) {
	if f.node != nil {
		for i, child := range f.node.Children {
			all = append(all, field{f.of, child, f.node.Path(f.path, i)})
		}
	}
	return all
}

func (f field) settle() {
	if f.node != nil {
		f.of.settled[f.node] = true
	}
}

// peek reads a scalar without taking it.
func (f field) peek() string { return f.node.String() }

// text takes a scalar.
func (f field) text() string {
	if f.scalar() {
		f.settle()
	}
	return f.peek()
}

func (f field) flag() bool {
	if !f.scalar() {
		return false
	}
	value, err := strconv.ParseBool(fmt.Sprint(f.node.Value()))
	if err == nil {
		f.settle()
	}
	return value
}

// number takes a whole number, and returns nil for anything else.
func (f field) number() *int32 {
	if !f.scalar() {
		return nil
	}
	value, err := strconv.ParseInt(fmt.Sprint(f.node.Value()), 10, 32)
	if err != nil {
		return nil
	}
	f.settle()
	return new(int32(value))
}

// each reads a list, and leaves out the items that read as empty.
func each[T comparable](list field, read func(field) T) []T {
	var empty T
	return lists.Filter(lists.Map(list.children(), read), func(value T) bool { return value != empty })
}

// pairs takes what is not yet settled of a mapping of scalars.
func (f field) pairs() map[string]string {
	all := map[string]string{}
	for _, entry := range f.children() {
		if entry.scalar() && entry.node.Key != "" && !f.of.settled[entry.node] {
			all[entry.node.Key] = entry.text()
		}
	}
	return all
}

// peekPairs reads a mapping of scalars without taking it.
func (f field) peekPairs() map[string]string {
	all := map[string]string{}
	for _, entry := range f.children() {
		all[entry.node.Key] = entry.peek()
	}
	return all
}

// drop lists a field that is set as not carried over, with the reason.
func (f field) drop(why string) {
	if f.set() && !f.of.settled[f.node] {
		f.settle()
		f.note("not carried over: " + why)
	}
}

// note says something of a field, set or not. It never quotes a value, which may be a credential.
func (f field) note(words string) {
	f.of.notes = append(f.of.notes, f.of.Problem(f.path, "%s", words))
}

// report returns the notes, and one for each value that is left.
func (s *source) report() manifest.Problems {
	var visit func(field)
	visit = func(f field) {
		switch {
		case !f.set() || s.settled[f.node]:
		case f.scalar() || f.node.Type == manifest.List && !slices.ContainsFunc(f.children(), func(item field) bool { return !item.scalar() || s.settled[item.node] }):
			s.notes = append(s.notes, s.ProblemAt(f.node, f.path, "not carried over"))
		default:
			for _, child := range f.children() {
				visit(child)
			}
		}
	}
	visit(field{s, s.Root, ""})
	return s.notes
}
