package validation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/sanitize"
)

// Settings checks what the schema does not.
func Settings(settings v1.Settings) error {
	for i, taint := range settings.StartupTaints {
		if slices.ContainsFunc(settings.Taints, func(kept v1.Taint) bool { return kept.Key == taint.Key && kept.Effect == taint.Effect }) {
			return fmt.Errorf("startupTaints[%d]: %s is also in taints, which would put it back; keep it in one list", i, taint.Key)
		}
	}
	return cmp.Or(keys("nodeLabels", settings.NodeLabels), keys("nodeAnnotations", settings.NodeAnnotations))
}

// Metadata checks the labels and annotations of a pool's template. It returns one result for each check.
func Metadata(metadata v1.TemplateMetadata) []error {
	errs := []error{keys("metadata.labels", metadata.Labels), keys("metadata.annotations", metadata.Annotations)}
	// These would have each new Machine replaced as soon as it is made.
	for _, key := range []string{v1.AnnotationReplaceMachine, v1.AnnotationKeptUntil} {
		if _, found := metadata.Annotations[key]; found {
			errs = append(errs, fmt.Errorf("metadata.annotations: %s is for one Machine; remove it, and use restartAfter to replace them all", key))
		}
	}
	return errs
}

// keys checks that a map's keys can be those of labels or annotations.
func keys(field string, values map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if problems := content.IsLabelKey(key); len(problems) > 0 {
			return fmt.Errorf("%s: key %q is not valid: %s", field, sanitize.Shorten(key, 100), strings.Join(problems, "; "))
		}
	}
	return nil
}
