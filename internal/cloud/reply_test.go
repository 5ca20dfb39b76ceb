package cloud

import "testing"

func TestListEntriesAreCountedWhereverAStreamIsCut(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]int{
		`{"a": 1, "b": {"c": 2, "d": 3}}`: 0,
		`[1, {"a": [2, 3], "b": 4}, 5]`:   3,
		`["a,b,\",[", "\\", 1]`:           2,
		`]}, [0, 0]`:                      1,
		`<item></item><a:ITEM/>`:          2,
	} {
		for cut := range len(text) {
			var scanner listScanner
			if got := scanner.count([]byte(text[:cut])) + scanner.count([]byte(text[cut:])); got != want {
				t.Errorf("%s, cut at %d: got %d entries, want %d", text, cut, got, want)
			}
		}
	}
}
