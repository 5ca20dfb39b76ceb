// Package cloud is the boundary between Drover and a cloud. A driver translates one InstanceSpec, makes
// one step and classifies the error. Retries, caching, budgets and the create protocol live in the core.
package cloud

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	v1 "drover.dev/drover/api/v1"
)

// Driver speaks to one cloud account. Its methods are safe for concurrent use and never retry or wait.
// Their errors are *Error; any other error counts as an unknown outcome.
type Driver interface {
	// Traits returns the cloud's fixed facts.
	Traits() Traits
	// Validate checks a spec without calling the cloud.
	Validate(spec InstanceSpec) error
	// ProviderID spells an instance id as the cloud's controller manager does.
	ProviderID(id, zone string) string
	// InstanceID is the inverse of ProviderID. It returns "" for a provider id of another cloud.
	InstanceID(providerID string, instance v1.Instance) string

	// Identity returns a stable name for the account behind the credentials.
	Identity(ctx context.Context) (string, error)
	// List returns one page of all the account's instances, ours or not. The first cursor is "".
	// A reply that is not clearly a listing is an error, never an empty page.
	List(ctx context.Context, cursor string) (Page, error)
	// Get looks an instance up by id. Only the cloud's own "no such instance" is NotFound.
	Get(ctx context.Context, id string) (Instance, error)
	// Create sends exactly one create request and returns the instance's id.
	Create(ctx context.Context, spec InstanceSpec) (string, error)
	// Delete starts deleting an instance.
	Delete(ctx context.Context, id string) error
	// Start powers on a stopped instance.
	Start(ctx context.Context, id string) error
	// Reboot power-cycles a running instance.
	Reboot(ctx context.Context, id string) error
	// PowerOff starts cutting an instance's power, and is no error for one that is off. Only a later look shows
	// it Stopped. Some instances can only be deleted, such as EC2's Spot ones, and that refusal is Permanent.
	PowerOff(ctx context.Context, id string) error
	// Adopt puts Drover's tags on an instance that it did not create, and keeps the rest. It is idempotent.
	Adopt(call Caller, id string, owner Owner) error
	// Disown removes Drover's tags from an instance and keeps the rest.
	Disown(ctx context.Context, id string) error
	// Capacity returns what a Node of the given type offers, from the cloud's catalogue.
	Capacity(ctx context.Context, instanceType string, instance v1.Instance) (Capacity, error)
}

// Configurer is a Driver whose cloud takes some settings only once the instance runs.
type Configurer interface {
	// NeedsConfiguring reports whether the spec has such settings.
	NeedsConfiguring(spec InstanceSpec) bool
	// Configure applies them. It is idempotent.
	Configure(ctx context.Context, id string, spec InstanceSpec) error
}

// Listener is a Driver whose cloud can tell of changes between listings.
type Listener interface {
	// Listen makes one long call, such as a poll or a watch, and passes on what it hears.
	Listen(ctx context.Context, tell func(News)) error
}

// News is a notice for one instance or, if empty, word that a listing would show a change.
type News struct{ InstanceID, Notice string }

// Claimer is a Driver whose instances are claims on a fixed stock. Its listings give the FreeHosts. The
// core records one in the attempt, and Create then claims that one or none.
type Claimer interface {
	// Fits reports whether a free host with these labels may serve the spec. It makes no call.
	Fits(labels map[string]string, spec InstanceSpec) bool
}

// FreeHost is something that can be claimed. Its ID is never offered again once it has been.
type FreeHost struct {
	ID     string
	Labels map[string]string
}

// Config is what a driver is built from.
type Config struct {
	Account v1.CloudAccountSpec
	// Secret is the data of the account's Secret.
	Secret map[string][]byte
	// Transport carries the driver's requests.
	Transport http.RoundTripper
	// Namespace is the account's, and Local is Drover's own access to the cluster that it runs in.
	Namespace string
	Local     *rest.Config
	// Ambient allows the cloud credentials of Drover's own process.
	Ambient bool
	// Offline builds a driver without credentials, of which only the methods that make no call may be used.
	Offline bool
}

// Factory builds a driver without calling the cloud.
type Factory func(Config) (Driver, error)

// Traits are the fixed facts of a cloud.
type Traits struct {
	// Rate and Burst are the requests per second, and at once, that Drover allows itself.
	Rate  float64
	Burst int
	// ListingShare is the most of Rate that listings may use, or 0 for the usual share.
	ListingShare float64
	// ListingBurst is how many calls listings may run ahead of that share. Under an hourly limit it lets
	// a change be followed closely, and be paid for at rest.
	ListingBurst int
	// LateTags is true if an instance can be listed before its tags are.
	LateTags bool
	// Idempotent is true if the creates of one attempt make at most one instance, however many are sent.
	Idempotent bool
	// MaxUserData is the limit on user data in bytes before encoding, or 0 if none is known.
	MaxUserData int
	// BinaryUserData is true if user data may be compressed.
	BinaryUserData bool
	// TextUserData is true if the API takes user data as JSON text, which changes bytes that are not UTF-8.
	TextUserData bool
	// BootProviderID is true if the cloud's controller manager cannot find a Node by the Machine's name. The
	// kubelet then registers with ProviderID of the instance id that the server reads at boot.
	BootProviderID bool
	// PublicRoute is true if a server's default route leaves from its public address.
	PublicRoute bool
	// ClosedImages is true if the cloud's own images have a firewall that admits only SSH.
	ClosedImages bool
	// FixedAddresses is true if an instance can be given an address that the cloud lets only one instance have.
	FixedAddresses bool
	// InheritsIPs is true if a clean-up deletes the InstanceSpec's InheritedIP.
	InheritsIPs bool
	// NodeLabels returns the labels that the cloud's controller manager needs on a Node. It may be nil.
	NodeLabels func(v1.Instance) map[string]string
}

// InstanceSpec is everything that one create needs.
type InstanceSpec struct {
	// Name is the instance's name and host name.
	Name      string
	Owner     Owner
	Placement v1.Placement
	Instance  v1.Instance
	UserData  []byte
	// FreeHost is what a Claimer is to claim.
	FreeHost string
	// Address is the one of Instance.Addresses that this instance is to have. PlacementGroup numbers the one of
	// its pool's that has a place for it.
	Address        string `json:",omitempty"`
	PlacementGroup int32  `json:",omitempty"`
	// Replay is true if this attempt's create may have been sent before.
	Replay bool
	// Adopted is true if someone else made the instance.
	Adopted bool
	// InheritedIP is the id of a floating IP that goes with an adopted instance.
	InheritedIP string `json:",omitempty"`
	// Network is zero unless the cluster has infrastructure in this account.
	Network Network
	// Prepared is what a Preparer resolved and made for this attempt.
	Prepared Prepared
}

// State is an instance's state, reduced to what Drover acts on.
type State string

// The states of an instance.
const (
	// Starting covers the first boot and any later transition, such as a reboot or a resize.
	Starting State = "Starting"
	Running  State = "Running"
	// Stopping may still run pods. On one that is Stopped, nothing runs.
	Stopping State = "Stopping"
	Stopped  State = "Stopped"
	// Failed is a state that the cloud reports as an error.
	Failed   State = "Failed"
	Deleting State = "Deleting"
	// Indeterminate is a state that the cloud cannot tell, or that the driver does not know.
	Indeterminate State = "Indeterminate"
)

// Instance is a server as the cloud reports it.
type Instance struct {
	// ID is whatever the driver needs to address the instance.
	ID    string
	Name  string
	Owner Owner
	// Named is true if it has the NameTags, on a Retagger.
	Named bool
	Type  string
	Zone  string
	// Image is the cloud's id for what the instance was last installed from, or "" if it does not say.
	Image string
	// Groups are its firewalls or security groups, on a Regrouper.
	Groups []string
	State  State
	// Detail is the state in the cloud's own words.
	Detail string
	// Fault classifies the Failed state. While Starting, it marks a setback that the cloud itself will retry.
	Fault     Class
	Addresses []corev1.NodeAddress
	// Created is zero if the cloud does not say.
	Created time.Time
	// Notice is the cloud's warning that it will take the instance away.
	Notice string
	// Spot is true if the cloud says that it is Spot capacity.
	Spot bool
	// Keeper says what else would delete the instance or make it again, and how to stop that.
	Keeper string
	// Remains is true when a deletion has one last step, which another Delete takes.
	Remains bool
}

// Page is one page of a listing. Next is "" on the last one.
type Page struct {
	Instances []Instance
	// Notices are for instances of any page, by id.
	Notices   map[string]string
	FreeHosts []FreeHost
	Next      string
}

// Capacity is what a Node of some type offers.
type Capacity struct {
	CPUs      int64
	MemoryMiB int64
	DiskGiB   int64
	GPUs      int64
	// GPUResource is the extended resource that the GPUs appear as.
	GPUResource string
	// Arch is the value of kubernetes.io/arch, or "" for amd64.
	Arch string
}

// ParseTime reads a time in RFC 3339, and returns the zero time for anything else.
func ParseTime(text string) time.Time {
	parsed, _ := time.Parse(time.RFC3339, text)
	return parsed.UTC()
}

// NumberedID spells an id that is a number. Zero is none.
func NumberedID[T int | int64](id T) string {
	if id == 0 {
		return ""
	}
	return strconv.FormatInt(int64(id), 10)
}

// Placement is where the instance is, and as what.
func (i *Instance) Placement() v1.Placement {
	at := v1.Placement{Type: i.Type, Zone: i.Zone, CapacityType: v1.OnDemand}
	if i.Spot {
		at.CapacityType = v1.Spot
	}
	return at
}

// SecretText returns a key of the account's Secret without the white space and the byte order mark that
// editors and scripts leave around a value. A blank key thus reads as one that is not set.
func (c Config) SecretText(key string) string {
	return strings.TrimSpace(strings.TrimPrefix(string(c.Secret[key]), "\ufeff"))
}

// Token returns the API token under the Secret's key "token". Offline there is none, and that is no error.
func (c Config) Token() (string, error) {
	switch token := c.SecretText("token"); {
	case c.Offline:
		return "", nil
	case token == "":
		return "", Refusal(Invalid, `the Secret has no key "token": put the API token there`)
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return "", Refusal(Invalid, `the Secret's key "token" holds spaces or characters outside ASCII: put the API token there alone, as UTF-8`)
	default:
		return token, nil
	}
}
