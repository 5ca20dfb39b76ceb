package kube

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"

	v1 "drover.dev/drover/api/v1"
)

// ValidateSettings checks what the schema cannot: the keys of maps.
func ValidateSettings(settings v1.Settings) error {
	if err := ValidateKeys("nodeLabels", settings.NodeLabels); err != nil {
		return err
	}
	return ValidateKeys("nodeAnnotations", settings.NodeAnnotations)
}

// ValidateKeys checks that a map's keys can be those of labels or annotations.
func ValidateKeys(field string, values map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if problems := content.IsLabelKey(key); len(problems) > 0 {
			return fmt.Errorf("%s: key %q is not valid: %s", field, Shorten(key, 100), strings.Join(problems, "; "))
		}
	}
	return nil
}
