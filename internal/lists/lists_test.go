package lists_test

import (
	"reflect"
	"slices"
	"strconv"
	"testing"

	"drover.dev/drover/internal/lists"
)

func even(n int) bool { return n%2 == 0 }

func want[T any](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if !reflect.DeepEqual(got, wanted) {
		t.Errorf("%s: got %#v, want %#v", what, got, wanted)
	}
}

func TestEachKeepsTheOrderAndItsArgument(t *testing.T) {
	items := []int{3, 4, 3, 2, 4}
	before := slices.Clone(items)
	want(t, "Map", lists.Map(items, strconv.Itoa), []string{"3", "4", "3", "2", "4"})
	want(t, "Filter", lists.Filter(items, even), []int{4, 2, 4})
	want(t, "Count", lists.Count(items, even), 3)
	want(t, "First", lists.First(items, even), 4)
	want(t, "Find points into the list", lists.Find(items, even) == &items[1], true)
	want(t, "Pointers point into the list", slices.Equal(lists.Pointers(items[:2]), []*int{&items[0], &items[1]}), true)
	want(t, "Unique", lists.Unique(items), []int{3, 4, 2})
	want(t, "the list afterwards", items, before)
}

func TestAnEmptyResultIsNil(t *testing.T) {
	want(t, "Map", lists.Map([]int{}, strconv.Itoa), nil)
	want(t, "Filter", lists.Filter([]int{1}, even), nil)
	want(t, "First", lists.First([]int{1}, even), 0)
	want(t, "Find", lists.Find([]int{1}, even), nil)
	want(t, "Pointers", lists.Pointers([]int{}), nil)
	want(t, "Unique", lists.Unique([]int{}), nil)
}
