package drivers

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/deploy"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/lists"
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

// The core finds these by type assertion, so a method whose signature drifts would silently switch a feature off.
func TestEachDriverHasItsOptionalInterfaces(t *testing.T) {
	optional := []reflect.Type{
		reflect.TypeFor[cloud.Advisor](), reflect.TypeFor[cloud.Builder](), reflect.TypeFor[cloud.Catalogue](), reflect.TypeFor[cloud.Claimer](),
		reflect.TypeFor[cloud.Configurer](), reflect.TypeFor[cloud.ConsoleReader](), reflect.TypeFor[cloud.Listener](), reflect.TypeFor[cloud.Preparer](),
		reflect.TypeFor[cloud.Pricer](), reflect.TypeFor[cloud.Regrouper](), reflect.TypeFor[cloud.Retagger](),
	}
	want := map[v1.Provider]string{
		v1.ProviderAWS:          "Builder Catalogue Configurer ConsoleReader Preparer Regrouper Retagger",
		v1.ProviderDigitalOcean: "Advisor Builder Catalogue Configurer Preparer Pricer Retagger",
		v1.ProviderHetzner:      "Advisor Builder Catalogue Preparer Pricer Regrouper Retagger",
		v1.ProviderLibvirt:      "Builder Catalogue ConsoleReader Retagger",
		v1.ProviderMetal3:       "Catalogue Claimer Listener",
		v1.ProviderOpenStack:    "Builder Catalogue ConsoleReader Preparer Regrouper Retagger",
		v1.ProviderVultr:        "Advisor Builder Catalogue Configurer Preparer Pricer Regrouper Retagger",
	}
	for provider, factory := range All() {
		account := v1.CloudAccountSpec{Region: "one"}
		if provider == v1.ProviderLibvirt {
			account.Libvirt = &v1.LibvirtAccount{Hosts: []v1.LibvirtHost{{Name: "one", URI: "qemu:///system"}}}
		}
		driver, err := factory(cloud.Config{Account: account, Offline: true})
		if err != nil {
			t.Fatalf("%s: %v", provider, err)
		}
		has := lists.Map(lists.Filter(optional, reflect.TypeOf(driver).Implements), reflect.Type.Name)
		if got := strings.Join(has, " "); got != want[provider] {
			t.Errorf("%s has %q, want %q", provider, got, want[provider])
		}
	}
}
