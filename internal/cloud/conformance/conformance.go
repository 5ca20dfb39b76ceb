// Package conformance is the suite that every driver must pass, through its real SDK and against its
// simulator. It checks what the create protocol assumes of a driver.
package conformance

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/runtime/random"
)

// Subject is a driver, its simulator, and the facts of its cloud that the suite cannot guess.
type Subject struct {
	New cloud.Factory
	API func(*simcore.Cloud) http.Handler
	// Serve takes the place of API for a cloud that does not speak HTTP. It starts the simulator, and returns its endpoint.
	Serve func(*testing.T, *simcore.Cloud) string
	// Config returns the driver's settings for one of simcore's tokens. Unset, it is the endpoint and a
	// Secret with the key "token".
	Config func(endpoint, token string) cloud.Config
	// Instance is valid. Its first type and zone are used.
	Instance v1.Instance
	// Prepare, if set, makes what the core would make before a create, such as ports.
	Prepare func(context.Context, cloud.Driver, *cloud.InstanceSpec) error

	// ProviderID matches what the cloud's controller manager writes on a Node.
	ProviderID string
	// Capacity is that of the first type.
	Capacity cloud.Capacity
	// MaxUserData is the cloud's limit, or 0 if none is known.
	MaxUserData int
	// BadTags are sets of tags that the cloud would refuse.
	BadTags []v1.Tags
	// Group gives an instance one firewall or security group. The simulator must have "101" and "102". It is nil
	// if the cloud cannot change them.
	Group func(instance *v1.Instance, id string)
	// Refusals are the replies to a create that concern one placement only.
	Refusals []Refusal
	// BadAccounts are specs that are wrong whatever their Secret holds, by a pattern for the error.
	BadAccounts map[string]v1.CloudAccountSpec
	// OptionalKeys are the keys that the Secret may have or lack.
	OptionalKeys []string
	// NoRetryAfter is true if the cloud's throttling names no time to wait.
	NoRetryAfter bool
	// Skip names the checks of things that the cloud does not have.
	Skip []string
}

// Refusal is a reply, its class, and a pattern for the message.
type Refusal struct {
	Reply   simcore.Reply
	Class   cloud.Class
	Pattern string
}

// Run runs the suite.
func Run(t *testing.T, subject Subject) {
	for name, test := range map[string]func(*Bench){
		"lifecycle":              lifecycle,
		"one request per create": oneRequestPerCreate,
		"unreachable":            unreachable,
		"refusals":               refusals,
		"one placement refused":  onePlacementRefused,
		"rejected credentials":   rejectedCredentials,
		"throttling":             throttling,
		"paging":                 paging,
		"empty last page":        emptyLastPage,
		"unclear replies":        unclearReplies,
		"lag":                    lag,
		"delete":                 deletion,
		"identity":               identity,
		"provider id":            providerID,
		"tags":                   tags,
		"user data":              userData,
		"power":                  power,
		"a lost reboot":          lostReboot,
		"power off":              powerOff,
		"amnesia":                amnesia,
		"retag":                  retag,
		"name tags":              nameTags,
		"regroup":                regroup,
		"drift":                  drift,
		"capacity":               capacity,
		"offline":                offline,
		"untidy secret":          untidySecret,
	} {
		if slices.Contains(subject.Skip, name) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(NewBench(t, subject))
		})
	}
}

// Bench is a driver in front of an empty simulated cloud. Drivers use it for tests of their own too.
type Bench struct {
	*testing.T
	Subject Subject
	Clock   *clocktesting.FakeClock
	Cloud   *simcore.Cloud
	Driver  cloud.Driver

	endpoint string
	specs    int
}

// NewBench starts a simulator that ends with the test.
func NewBench(t *testing.T, subject Subject) *Bench {
	t.Helper()
	b := &Bench{T: t, Subject: subject, Clock: clocktesting.NewFakeClock(time.Now().Truncate(time.Second))}
	b.Cloud = simcore.New(b.Clock, random.Seeded(1))
	if subject.Serve != nil {
		b.endpoint = subject.Serve(t, b.Cloud)
	} else {
		server := httptest.NewUnstartedServer(subject.API(b.Cloud))
		server.Config.ErrorLog = log.New(io.Discard, "", 0)
		server.Start()
		t.Cleanup(server.Close)
		b.endpoint = server.URL
	}
	b.Driver = b.Connect(simcore.Token)
	return b
}

func (b *Bench) config(token string) cloud.Config {
	config := cloud.Config{Account: v1.CloudAccountSpec{Endpoint: b.endpoint}, Secret: map[string][]byte{"token": []byte(token + "\n")}}
	if b.Subject.Config != nil {
		config = b.Subject.Config(b.endpoint, token)
	}
	config.Transport = cloud.NewTransport()
	return config
}

// Connect returns a new driver with that token.
func (b *Bench) Connect(token string) cloud.Driver {
	b.Helper()
	driver, err := b.Subject.New(b.config(token))
	b.Must(err)
	return driver
}

// Must ends the test on an error.
func (b *Bench) Must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// Spec returns a valid spec for another Machine.
func (b *Bench) Spec() cloud.InstanceSpec {
	b.Helper()
	b.specs++
	instance := *b.Subject.Instance.DeepCopy()
	spec := cloud.InstanceSpec{
		Name: fmt.Sprint("machine-", b.specs), Instance: instance, UserData: []byte("#cloud-config\nruncmd: [echo é]\n"),
		Owner:     cloud.Owner{Cluster: "cluster1", Pool: "pool1", Machine: fmt.Sprint("machine", b.specs), Attempt: fmt.Sprint("attempt", b.specs)},
		Placement: v1.Placement{Type: instance.Types[0], Zone: instance.Zones[0], CapacityType: v1.OnDemand},
	}
	if b.Subject.Prepare != nil {
		b.Must(b.Subject.Prepare(b.Context(), b.Driver, &spec))
	}
	return spec
}

// Create makes an instance, and returns its id and its entry in the ledger.
func (b *Bench) Create(spec cloud.InstanceSpec) (string, simcore.Server) {
	b.Helper()
	b.Must(b.Driver.Validate(spec))
	id, err := b.Driver.Create(b.Context(), spec)
	b.Must(err)
	return id, b.Server(spec.Name)
}

// Server returns the ledger's entry of that name.
func (b *Bench) Server(name string) simcore.Server {
	b.Helper()
	for _, server := range b.Cloud.Ledger() {
		if server.Name == name {
			return server
		}
	}
	b.Fatalf("no server is named %s", name)
	return simcore.Server{}
}

// Get looks up an instance that must exist.
func (b *Bench) Get(id string) cloud.Instance {
	b.Helper()
	instance, err := b.Driver.Get(b.Context(), id)
	b.Must(err)
	return instance
}

// Walk returns every page of a listing.
func (b *Bench) Walk(driver cloud.Driver) (pages []cloud.Page, err error) {
	for cursor := ""; len(pages) < 100; {
		page, err := driver.List(b.Context(), cursor)
		if err != nil {
			return nil, err
		}
		if pages, cursor = append(pages, page), page.Next; cursor == "" {
			return pages, nil
		}
	}
	b.Fatal("the listing has no last page")
	return nil, nil
}

// Listed returns the instances of a listing that must work, by id.
func (b *Bench) Listed() map[string]cloud.Instance {
	b.Helper()
	pages, err := b.Walk(b.Driver)
	b.Must(err)
	listed := map[string]cloud.Instance{}
	for _, page := range pages {
		for _, instance := range page.Instances {
			listed[instance.ID] = instance
		}
	}
	return listed
}

// Fail gives every call of a kind the fault.
func (b *Bench) Fail(op simcore.Op, fault simcore.Fault) {
	b.Cloud.Set(func(d *simcore.Dials) { d.Intercept = simcore.Every(1, op, fault) })
}

// WantRefusal checks that err is a proven refusal of that class, whose message matches the pattern.
func (b *Bench) WantRefusal(err error, class cloud.Class, pattern string) {
	b.Helper()
	if failure := cloud.Classify(err); failure == nil || failure.Class != class || !failure.Refused || !regexp.MustCompile(pattern).MatchString(failure.Message) {
		b.Errorf("got %#v, want a refusal of class %s that matches %q", failure, class, pattern)
	}
}

// Equal checks one value.
func Equal[T comparable](b *Bench, what string, got, want T) {
	b.Helper()
	if got != want {
		b.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}
