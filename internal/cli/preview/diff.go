package preview

import (
	"bytes"
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model/revision"
)

// Edit is one field that differs. A value is JSON, and is left out where the field is unset.
type Edit struct {
	Field string          `json:"field"`
	From  json.RawMessage `json:"from,omitempty"`
	To    json.RawMessage `json:"to,omitempty"`
}

// editable is the part of any object that a manifest sets.
type editable struct {
	Metadata struct {
		Labels      map[string]string `json:"labels,omitempty"`
		Annotations map[string]string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Spec json.RawMessage `json:"spec"`
}

func edits(before, after metav1.Object) []Edit {
	part := func(object metav1.Object) json.RawMessage {
		var e editable
		_ = json.Unmarshal(encode(object), &e) // It was just encoded.
		delete(e.Metadata.Annotations, corev1.LastAppliedConfigAnnotation)
		return encode(e)
	}
	return diff("", part(before), part(after))
}

// BlueprintEdits returns the differences in meaning between two blueprints.
func BlueprintEdits(before, after v1.Blueprint) []Edit {
	spell := func(blueprint v1.Blueprint) json.RawMessage {
		if blueprint = revision.Normalize(blueprint); blueprint.Version != "" {
			blueprint.Version = "v" + blueprint.Version
		}
		return encode(blueprint)
	}
	return diff("", spell(before), spell(after))
}

func encode[T any](value T) json.RawMessage {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) //nolint:errchkjson // The API's types always encode.
	return bytes.TrimSpace(data.Bytes())
}

// diff descends into objects. A list is one value.
func diff(path string, from, to json.RawMessage) []Edit {
	if bytes.Equal(from, to) {
		return nil
	}
	var before, after map[string]json.RawMessage
	if from != nil && json.Unmarshal(from, &before) != nil || to != nil && json.Unmarshal(to, &after) != nil || len(before)+len(after) == 0 {
		return []Edit{{Field: path, From: from, To: to}}
	}
	var all []Edit
	for _, key := range sets.List(sets.KeySet(before).Union(sets.KeySet(after))) {
		all = append(all, diff(strings.TrimPrefix(path+"."+key, "."), before[key], after[key])...)
	}
	return all
}
