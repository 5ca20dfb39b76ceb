package cloud

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// NormalizeProviderID reduces the spellings of one instance to one. Controller managers differ in letter case,
// in the number of slashes, and in whether one zone or region comes before the id. That is dropped only before
// an id that is unique by itself: any other path, such as a namespace and a host, is what makes it unique.
func NormalizeProviderID(providerID string) string {
	scheme, path, found := strings.Cut(strings.ToLower(strings.TrimSpace(providerID)), "://")
	parts := strings.FieldsFunc(path, func(r rune) bool { return r == '/' || unicode.IsSpace(r) })
	if !found || len(parts) == 0 {
		return ""
	}
	if len(parts) == 2 && generatedID.MatchString(parts[1]) {
		parts = parts[1:]
	}
	return scheme + "://" + strings.Join(parts, "/")
}

// NumberIn returns the id in a provider id of that scheme, or "" unless that is a number.
func NumberIn(providerID, scheme string) string {
	id, ours := strings.CutPrefix(NormalizeProviderID(providerID), scheme)
	if _, err := strconv.ParseInt(id, 10, 64); err != nil || !ours {
		return ""
	}
	return id
}

// generatedID matches a UUID, and an id such as EC2's.
var generatedID = regexp.MustCompile(`^([0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|i-[0-9a-f]+)$`)
