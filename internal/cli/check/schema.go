package check

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/utils/ptr"

	"drover.dev/drover/deploy"
	"drover.dev/drover/internal/cli/manifest"
	"drover.dev/drover/internal/lists"
)

// againstSchema validates objects of one kind with the API server's own code, as for a create.
// It returns the problems of each, in order.
func againstSchema(ctx context.Context, kind string, objects []manifest.Object) ([]manifest.Problems, error) {
	structure, err := schemaOf(kind)
	if err != nil {
		return nil, fmt.Errorf("reading the schema of %s: %w", kind, err)
	}
	values := make([]any, len(objects))
	for i, object := range objects {
		fields := object.Root.Value().(map[string]any)
		// A create ignores it.
		delete(fields, "status")
		values[i] = shortened(fields, structure)
	}
	limits := validation.NewSchemaValidatorFromOpenAPI(structure.ToKubeOpenAPI())
	rules := cel.NewValidator(new(withNeededRules(*structure, values)), true, celconfig.PerCallLimit)
	problems := make([]manifest.Problems, len(objects))
	for i, object := range objects {
		failures := slices.Concat(
			apivalidation.ValidateObjectMetaAccessor(object.Typed, object.Namespace != "", apivalidation.NameIsDNSSubdomain, field.NewPath("metadata")),
			validation.ValidateCustomResource(nil, values[i], limits),
			listtype.ValidateListSetsAndMaps(nil, structure, values[i].(map[string]any)))
		if !slices.ContainsFunc(failures, blocksRules) {
			broken, _ := rules.Validate(ctx, nil, structure, values[i], nil, celconfig.RuntimeCELCostBudget)
			failures = append(failures, broken...)
		}
		problems[i] = explainAll(object.Document, failures)
	}
	return problems, nil
}

// blocksRules reports a failure that the rules count on not to be there.
func blocksRules(failure *field.Error) bool {
	return slices.Contains([]field.ErrorType{field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid}, failure.Type)
}

// schemaOf returns a kind's schema without its status.
func schemaOf(kind string) (*schema.Structural, error) {
	text, err := deploy.CRD(kind)
	if err != nil {
		return nil, err
	}
	documents, problems := manifest.Parse(kind, essentials(text))
	if len(problems) > 0 {
		return nil, problems
	}
	root := documents[0].Root.Get("spec", "versions").Children[0].Get("schema", "openAPIV3Schema")
	var served apiextensionsv1.JSONSchemaProps
	var internal apiextensions.JSONSchemaProps
	if text, err = json.Marshal(root.Value()); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(text, &served); err != nil {
		return nil, err
	}
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&served, &internal, nil); err != nil {
		return nil, err
	}
	return schema.NewStructural(&internal)
}

// essentials drops a CRD's descriptions and the schema of its status, which would take most of the time
// to parse. It counts on the regular indentation that controller-gen writes.
func essentials(crd []byte) []byte {
	const status = "          status:\n"
	kept, dropping := make([]byte, 0, len(crd)/2), math.MaxInt
	for line := range bytes.Lines(crd) {
		content := bytes.TrimLeft(line, " ")
		switch indent := len(line) - len(content); {
		case indent > dropping || dropping != math.MaxInt && len(content) == 1:
		case bytes.HasPrefix(content, []byte("description: ")) || string(line) == status:
			dropping = indent
		default:
			kept, dropping = append(kept, line...), math.MaxInt
		}
	}
	return kept
}

// shortened cuts each list and map to one more than its limit. It fails all the same, and the validator
// takes quadratic time in the number of failures.
func shortened(value any, s *schema.Structural) any {
	limits := ptr.Deref(s.ValueValidation, schema.ValueValidation{})
	switch value := value.(type) {
	case []any:
		if limits.MaxItems != nil {
			value = value[:min(int64(len(value)), *limits.MaxItems+1)]
		}
		for i := range value {
			value[i] = shortened(value[i], cmp.Or(s.Items, &schema.Structural{}))
		}
		return value
	case map[string]any:
		for i, key := range slices.Sorted(maps.Keys(value)) {
			switch {
			case limits.MaxProperties != nil && int64(i) > *limits.MaxProperties:
				delete(value, key)
			case s.AdditionalProperties != nil && s.AdditionalProperties.Structural != nil:
				value[key] = shortened(value[key], s.AdditionalProperties.Structural)
			default:
				value[key] = shortened(value[key], new(s.Properties[key]))
			}
		}
	}
	return value
}

// withNeededRules drops the rules that no value reaches, and those on updates. Compiling is most of a check's time.
func withNeededRules(s schema.Structural, values []any) schema.Structural {
	s.XValidations = slices.DeleteFunc(slices.Clone(s.XValidations), func(rule apiextensionsv1.ValidationRule) bool {
		return len(values) == 0 || rule.OptionalOldSelf == nil && strings.Contains(rule.Rule, cel.OldScopedVarName)
	})
	if len(values) == 0 {
		s.ValueValidation = nil
	}
	var all []any
	named := map[string][]any{}
	for _, value := range values {
		switch value := value.(type) {
		case []any:
			all = append(all, value...)
		case map[string]any:
			for key, inner := range value {
				all, named[key] = append(all, inner), append(named[key], inner)
			}
		}
	}
	s.Properties = maps.Clone(s.Properties)
	for key, property := range s.Properties {
		s.Properties[key] = withNeededRules(property, named[key])
	}
	if s.Items != nil {
		s.Items = new(withNeededRules(*s.Items, all))
	}
	if extra := s.AdditionalProperties; extra != nil && extra.Structural != nil {
		s.AdditionalProperties = &schema.StructuralOrBool{Bool: extra.Bool, Structural: new(withNeededRules(*extra.Structural, all))}
	}
	return s
}

// explainAll keeps the first failure of each field, as a value that breaks one rule tends to break the next.
func explainAll(document manifest.Document, failures field.ErrorList) manifest.Problems {
	var problems manifest.Problems
	seen := map[string]bool{}
	for _, failure := range failures[:min(len(failures), manifest.MaxProblems)] {
		if problem := explain(document, failure); !seen[problem.Field] || problem.Field == "" {
			problems, seen[problem.Field] = append(problems, problem), true
		}
	}
	return problems
}

var (
	// preamble is what the validators put before the words that a person needs.
	preamble = regexp.MustCompile(`(?s)^(.*? in body |.* evaluating rule: )`)
	quoted   = regexp.MustCompile(`"([^"]*)"`)
)

// patterns puts the commonest patterns in words.
var patterns = strings.NewReplacer(
	`should match '^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$'`, "must be a name: lower-case letters and digits, with - or . between them",
	`should match '^([A-Za-z0-9]([-_.A-Za-z0-9]*[A-Za-z0-9])?)?$'`, "must be a label's value: letters and digits, with -, _ or . between them",
)

func explain(document manifest.Document, failure *field.Error) manifest.Problem {
	path, words := strings.TrimPrefix(failure.Field, "<nil>"), preamble.ReplaceAllString(failure.Detail, "")
	if rest, found := strings.CutPrefix(words, "metadata.name "); found {
		path, words = "metadata.name", rest
	}
	switch failure.Type {
	case field.ErrorTypeRequired:
		words = "is required; add it"
	case field.ErrorTypeDuplicate:
		words = "repeats an earlier item; keep one of them"
	case field.ErrorTypeNotSupported:
		choices := lists.Map(quoted.FindAllStringSubmatch(words, -1), func(match []string) string { return match[1] })
		words = "is not a known value; " + suggest(fmt.Sprint(failure.BadValue), choices)
	}
	return document.Problem(path, "%s", patterns.Replace(words))
}

func suggest(word string, choices []string) string {
	if meant := manifest.Nearest(word, choices); meant != "" {
		return fmt.Sprintf("did you mean %q?", meant)
	}
	return "choose among " + strings.Join(choices, ", ")
}
