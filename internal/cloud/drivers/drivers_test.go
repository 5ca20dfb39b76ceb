package drivers

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"testing"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/deploy"
)

func TestEveryCloudHasABlockADriverAndAnExample(t *testing.T) {
	var instance v1.Instance
	for _, value := range reflect.ValueOf(&instance).Elem().Fields() {
		if value.Kind() == reflect.Pointer {
			value.Set(reflect.New(value.Type().Elem()))
		}
	}
	blocks, listed := slices.Sorted(slices.Values(instance.Providers())), slices.Sorted(maps.Keys(All()))
	if !slices.Equal(blocks, listed) {
		t.Errorf("Instance has blocks for %v, and there are drivers for %v", blocks, listed)
	}
	schema, err := deploy.CRD(v1.KindCloudAccount)
	if err != nil {
		t.Fatal(err)
	}
	for _, provider := range listed {
		if !bytes.Contains(schema, []byte("- "+provider+"\n")) {
			t.Errorf("the schema refuses provider %s", provider)
		}
		for _, page := range []string{"examples/%s.yaml", "docs/clouds/%s.md"} {
			if _, err := os.Stat("../../../" + fmt.Sprintf(page, provider)); err != nil {
				t.Error(err)
			}
		}
	}
}
