package integration

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"drover.dev/drover/deploy"
	"drover.dev/drover/internal/cli/check"
	"drover.dev/drover/internal/cli/manifest"
)

var yamlInMarkdown = regexp.MustCompile("(?s)```yaml\n(.*?)```|<<END\n(apiVersion: .*?)\nEND")

// mounts are the objects that an excerpt may be part of, by its first field.
var mounts = func() map[string][]string {
	const template = "{kind: MachineDeployment, spec: {clusterName: c, template: {spec: {" + validTemplate + "}}}}"
	whole := []string{
		template, "{kind: CloudAccount, spec: {provider: aws}}", "{kind: MachineHealthCheck, spec: {clusterName: c}}",
		"{kind: WorkloadCluster, spec: {kubeconfigSecretRef: {name: c}}}",
	}
	return map[string][]string{"spec": whole, "metadata": whole, "instance": {template}, "version": {template}, "bootstrap": {template}}
}()

func valueOf(t *testing.T, text string) map[string]any {
	t.Helper()
	var value map[string]any
	if err := yaml.UnmarshalStrict([]byte(text), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return value
}

func overlay(base, patch map[string]any) map[string]any {
	for key, value := range patch {
		inner, merges := base[key].(map[string]any)
		if fields, ok := value.(map[string]any); ok && merges {
			value = overlay(inner, fields)
		}
		base[key] = value
	}
	return base
}

// tryCreate asks the API server whether it would take an object.
func tryCreate(t *testing.T, fields map[string]any) error {
	object := &unstructured.Unstructured{Object: fields}
	object.SetNamespace(deploy.DefaultNamespace)
	return admin.Create(t.Context(), object, client.DryRunAll, client.FieldValidation("Strict"))
}

// manualObjects returns each object of the manual that the API server takes, and fails for any that it refuses.
func manualObjects(t *testing.T) (accepted []map[string]any) {
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		pages, _ := filepath.Glob("../../" + pattern) // The patterns are well-formed.
		for _, page := range pages {
			text, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			for _, match := range yamlInMarkdown.FindAllStringSubmatch(string(text), -1) {
				for example := range strings.SplitSeq(match[1]+match[2], "\n---\n") {
					object, err := tryExample(t, example)
					if err != nil {
						t.Errorf("%s: %v\n%s", page, err, example)
					} else if object != nil {
						accepted = append(accepted, object)
					}
				}
			}
		}
	}
	return accepted
}

// tryExample returns nothing for YAML that is another program's, such as a Flux object or the chart's values.
func tryExample(t *testing.T, example string) (object map[string]any, err error) {
	if version, whole := valueOf(t, example)["apiVersion"].(string); whole {
		err = tryCreate(t, valueOf(t, example))
		if !strings.Contains(version, "drover") && (err == nil || meta.IsNoMatchError(err) || strings.HasPrefix(version, "kustomize")) {
			return nil, nil
		}
		return valueOf(t, example), err
	}
	first, _, _ := strings.Cut(example, ":")
	for _, base := range mounts[first] {
		mounted := func() map[string]any {
			excerpt := valueOf(t, example)
			if first != "spec" && first != "metadata" {
				excerpt = map[string]any{"spec": map[string]any{"template": map[string]any{"spec": excerpt}}}
			}
			return overlay(overlay(valueOf(t, "{apiVersion: drover.dev/v1, metadata: {name: example}}"), valueOf(t, base)), excerpt)
		}
		refusal := tryCreate(t, mounted())
		if refusal == nil {
			return mounted(), nil
		}
		err = errors.Join(err, refusal)
	}
	return nil, err
}

// Every example of the manual is applied. Then each is spoilt in one place at a time, and the schema part of
// drover check must refuse exactly those that the API server refuses.
func TestManualIsAcceptedAndCheckAgreesWithTheAPIServer(t *testing.T) {
	t.Parallel()
	examples := manualObjects(t)
	if len(examples) < 15 {
		t.Fatalf("only %d examples were found", len(examples))
	}
	var files check.Files
	refusals, refused, tried := map[string]error{}, map[string]bool{}, map[string]bool{}
	spoilers := []any{nil, "", "7d", 0, -1, true, []any{}, map[string]any{}}
	for _, example := range examples {
		eachField(example["spec"], fmt.Sprint(example["kind"], ".spec"), func(path string, parent map[string]any, key string) {
			if tried[path] {
				return
			}
			tried[path] = true
			original := parent[key]
			defer func() { parent[key] = original }()
			for _, spoiler := range []any{nil, spoilers[len(tried)%len(spoilers)]} {
				parent[key] = spoiler
				name := fmt.Sprintf("%s=%#v", path, spoiler)
				example["metadata"] = map[string]any{"name": fmt.Sprint("spoilt-", len(refusals))}
				text, err := yaml.Marshal(example)
				if _, repeated := refusals[name]; err != nil || repeated {
					continue
				}
				documents, unread := manifest.Parse(name, text)
				objects, undecoded := manifest.Decode(documents)
				files.Objects, refused[name] = append(files.Objects, objects...), len(unread)+len(undecoded) > 0
				refusals[name] = tryCreate(t, valueOf(t, string(text)))
			}
		})
	}
	problems, _, err := files.Schema(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for _, problem := range problems {
		refused[problem.File] = true
	}
	for name, refusal := range refusals {
		if refused[name] != (refusal != nil) {
			t.Errorf("%s: check refuses it: %v; the API server says: %v", name, refused[name], refusal)
		}
	}
	t.Logf("%d examples, spoilt in %d ways, of which the schema refuses %d", len(examples), len(refusals), len(problems))
}

func eachField(value any, path string, visit func(path string, parent map[string]any, key string)) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			eachField(item, path+"[]", visit)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			visit(path+"."+key, value, key)
			eachField(value[key], path+"."+key, visit)
		}
	}
}
