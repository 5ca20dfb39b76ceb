package v1

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
)

func TestEveryCloudHasItsRules(t *testing.T) {
	var instance Instance
	for field, value := range reflect.ValueOf(&instance).Elem().Fields() {
		if value.Kind() != reflect.Pointer {
			continue
		}
		if !field.Type.Implements(reflect.TypeFor[providerBlock]()) {
			t.Fatalf("%s lacks a method of providerBlock", field.Type)
		}
		value.Set(reflect.New(field.Type.Elem()))
	}
	if settings := instance.InZone("a"); len(settings) > 0 {
		t.Errorf("empty blocks give a zone %q", settings)
	}
	if instance.Normalize(); len(instance.Providers()) > 0 {
		t.Errorf("the empty blocks of %v would replace Machines", instance.Providers())
	}
}

// Were a map by zone left in, adding a zone would replace every Machine.
func TestWhatIsGivenPerZoneConcernsOnlyThatZone(t *testing.T) {
	for outer := range reflect.TypeFor[Instance]().Fields() {
		if outer.Type.Kind() != reflect.Pointer {
			continue
		}
		for inner := range outer.Type.Elem().Fields() {
			if inner.Type.Kind() != reflect.Map || inner.Type == reflect.TypeFor[Tags]() {
				continue
			}
			var instance Instance
			name, _, _ := strings.Cut(outer.Tag.Get("json"), ",")
			for _, value := range []string{`"x"`, `["x"]`, `[1]`} {
				if json.Unmarshal(fmt.Appendf(nil, `{%q: {%q: {"a": %s}}}`, name, inner.Name, value), &instance) == nil {
					break
				}
			}
			here, elsewhere := instance.InZone("a"), instance.InZone("b")
			if instance.DropPlacements(); len(here) != 1 || len(elsewhere) > 0 || len(instance.Providers()) > 0 {
				t.Errorf("%s.%s: its zone has %q, another has %q, and %v is left", name, inner.Name, here, elsewhere, instance.Providers())
			}
		}
	}
}
