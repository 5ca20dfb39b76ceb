package drivers

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"runtime"

	clocktesting "k8s.io/utils/clock/testing"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/openstack/openstacksim"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/runtime/random"
)

// against returns a cloud's driver, pointed at a handler on loopback.
func against(t *testing.T, provider v1.Provider, handler http.Handler) cloud.Driver {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	driver, err := All()[provider](cloud.Config{
		Account: v1.CloudAccountSpec{Endpoint: server.URL, Region: "RegionOne"}, Transport: cloud.NewTransport(),
		Secret: map[string][]byte{
			"token": []byte(simcore.Token), "clouds.yaml": []byte(openstacksim.CloudsYAML(simcore.Token)),
			"AWS_ACCESS_KEY_ID": []byte(simcore.Token), "AWS_SECRET_ACCESS_KEY": []byte("secret"),
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	return driver
}

// It measures memory, and so runs alone.
func TestAnEndpointThatStreams600MiBIsRefusedAtTheLimit(t *testing.T) {
	for provider := range All() {
		if provider == v1.ProviderLibvirt {
			continue // It does not speak HTTP, and has its own test.
		}
		start, entry := `{"servers": [`, "{},"
		if provider == v1.ProviderAWS {
			start, entry = "<Response><reservationSet><item><instancesSet>", "<item/>"
		}
		for _, test := range []struct {
			flood *simcore.Flood
			want  string
		}{
			{&simcore.Flood{Start: start, Piece: " "}, "limit of 32 MiB"},
			{&simcore.Flood{Start: start, Piece: " ", Gzip: true}, "limit of 32 MiB"},
			{&simcore.Flood{Start: start, Piece: entry, Gzip: true}, "limit of 100000 list entries"},
			{&simcore.Flood{Piece: " ", Status: http.StatusBadGateway}, "502"},
		} {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := against(t, provider, test.flood).List(t.Context(), "")
			runtime.ReadMemStats(&after)
			// This counts garbage too. The loopback's buffers hold all of a gzip bomb.
			taken, read := after.TotalAlloc-before.TotalAlloc, test.flood.Finished.Load() > 0 && !test.flood.Gzip
			if t.Logf("%s, %s: %d MiB", provider, test.want, taken>>20); !cloud.Is(err, cloud.Unavailable) || !strings.Contains(err.Error(), test.want) || read || taken > simcore.FloodSize {
				t.Errorf("%s: got %v, want %q; read to the end: %t", provider, err, test.want, read)
			}
		}
	}
}

func TestACatalogueWithoutALastPageEnds(t *testing.T) {
	t.Parallel()
	openStack := openstacksim.New(simcore.New(clocktesting.NewFakeClock(time.Now()), random.Seeded(1)))
	for provider, test := range map[v1.Provider]struct {
		page, want string
		requests   int32
	}{
		v1.ProviderHetzner:      {`{"server_types": [{}], "meta": {"pagination": {"page": 1, "next_page": 2}}}`, "limit of 50 pages", 50},
		v1.ProviderDigitalOcean: {`{"sizes": [{}], "links": {"pages": {"next": "/v2/sizes?page=2"}}}`, "limit of 50 pages", 50},
		v1.ProviderOpenStack:    {`{"flavors": [{"id": "1"}], "flavors_links": [{"rel": "next"}]}`, "pages repeat", 2},
	} {
		var requests atomic.Int32
		driver := against(t, provider, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				openStack.ServeHTTP(w, r)
				return
			}
			requests.Add(1)
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, test.page)
		}))
		_, err := driver.(cloud.Catalogue).Offers(t.Context(), v1.Instance{})
		if provider == v1.ProviderOpenStack {
			_, err = driver.Capacity(t.Context(), "large", v1.Instance{})
		}
		if err == nil || !strings.Contains(err.Error(), test.want) || requests.Load() != test.requests {
			t.Errorf("%s: got %v after %d requests, want %q after %d", provider, err, requests.Load(), test.want, test.requests)
		}
	}
}

func TestAWatchIsLimitedEventByEvent(t *testing.T) {
	t.Parallel()
	const entries, events = 30_000, 5
	driver := against(t, v1.ProviderMetal3, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for _, size := range append(slices.Repeat([]int{entries}, events), events*entries) {
			fmt.Fprintf(w, `{"object": [%s0]}`, strings.Repeat("0,", size))
		}
	}))
	heard := 0
	if err := driver.(cloud.Listener).Listen(t.Context(), func(cloud.News) { heard++ }); heard != events || !strings.Contains(fmt.Sprint(err), "over the limit") {
		t.Errorf("heard %d events and then %v, want %d and the limit", heard, err, events)
	}
}
