// Package lists has the functions on slices that the standard library lacks. None changes its argument, and an empty
// result is nil, as a list is once it has been stored and read back.
package lists

import "slices"

// Map returns what each item converts to.
func Map[T, U any](items []T, convert func(T) U) (all []U) {
	all = slices.Grow(all, len(items))
	for _, item := range items {
		all = append(all, convert(item))
	}
	return all
}

// Filter returns the items that match.
func Filter[T any](items []T, matches func(T) bool) (found []T) {
	for _, item := range items {
		if matches(item) {
			found = append(found, item)
		}
	}
	return found
}

// Count returns how many items match.
func Count[T any](items []T, matches func(T) bool) (n int) {
	for _, item := range items {
		if matches(item) {
			n++
		}
	}
	return n
}

// First returns the first item that matches, or the zero value.
func First[T any](items []T, matches func(T) bool) (found T) {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		found = items[i]
	}
	return found
}

// Find points at the first item that matches, or is nil.
func Find[T any](items []T, matches func(T) bool) *T {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		return &items[i]
	}
	return nil
}

// Pointers points at each item, for those that are too large to copy.
func Pointers[T any](items []T) (all []*T) {
	all = slices.Grow(all, len(items))
	for i := range items {
		all = append(all, &items[i])
	}
	return all
}

// Unique returns each item once, in the order in which they first come.
func Unique[T comparable](items []T) []T {
	seen := map[T]bool{}
	return Filter(items, func(item T) (first bool) {
		first, seen[item] = !seen[item], true
		return first
	})
}
