// Package metal3sim stands in for Metal3's host operator, on a real API server. Each time a host is
// provisioned is one server in the ledger.
package metal3sim

import (
	"context"
	_ "embed" // For the CRD.
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/runtime/kube"
)

// CRD must be applied before an Operator is used.
//
//go:embed crd.yaml
var CRD []byte

// Host is a BareMetalHost. The type is the simulator's own, so that it checks the driver's.
type Host struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec struct {
		Online      bool                    `json:"online"`
		ConsumerRef *corev1.ObjectReference `json:"consumerRef,omitempty"`
		UserData    *corev1.SecretReference `json:"userData,omitempty"`
		Image       *image                  `json:"image,omitempty"`
	} `json:"spec"`
	Status status `json:"status"`
}

type image struct {
	URL          string `json:"url"`
	Checksum     string `json:"checksum"`
	ChecksumType string `json:"checksumType"`
	Format       string `json:"format"`
}

type status struct {
	Provisioning map[string]string `json:"provisioning"`
	ErrorMessage string            `json:"errorMessage"`
	ErrorType    string            `json:"errorType"`
	FailCount    int               `json:"provisioningFailCount"`
	LastImage    *image            `json:"lastAttemptedImage"`
	PoweredOn    bool              `json:"poweredOn"`
	Hardware     hardware          `json:"hardware"`
}

type hardware struct {
	RAM  int                 `json:"ramMebibytes"`
	CPU  map[string]int      `json:"cpu"`
	NICs []map[string]string `json:"nics"`
}

// Operator provisions the hosts of one namespace.
type Operator struct {
	Cloud     *simcore.Cloud
	Client    kubernetes.Interface
	Namespace string

	// current is false if the hosts have changed since known was read.
	current atomic.Bool

	mu    sync.Mutex
	known []Host
	// serving is the ledger's id for each host that is not wiped.
	serving    map[string]string
	imageDown  bool
	inspection Inspection
	// troubles has the hosts whose last provisioning failed.
	troubles map[string]*trouble
	badHosts []string
	early    []string
}

func (o *Operator) hosts(request *rest.Request, path ...string) *rest.Request {
	return request.AbsPath(append([]string{"/apis/metal3.io/v1alpha1/namespaces", o.Namespace, "baremetalhosts"}, path...)...)
}

// Add enrols a host.
func (o *Operator) Add(ctx context.Context, name string, labels map[string]string) error {
	body, err := json.Marshal(Host{
		TypeMeta: metav1.TypeMeta{APIVersion: "metal3.io/v1alpha1", Kind: "BareMetalHost"}, ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels},
	})
	if err != nil {
		return err
	}
	return o.hosts(o.Client.CoreV1().RESTClient().Post()).SetHeader("Content-Type", "application/json").Body(body).Do(ctx).Error()
}

// Patch applies a merge patch to a host, or to its subresource.
func (o *Operator) Patch(ctx context.Context, patch string, path ...string) error {
	defer o.current.Store(false)
	return o.hosts(o.Client.CoreV1().RESTClient().Patch(types.MergePatchType), path...).Body([]byte(patch)).Do(ctx).Error()
}

// Hosts returns the hosts, by name.
func (o *Operator) Hosts(ctx context.Context) ([]Host, error) {
	body, err := o.hosts(o.Client.CoreV1().RESTClient().Get()).SetHeader("Accept", "application/json").DoRaw(ctx)
	if err != nil {
		return nil, err
	}
	var list struct{ Items []Host }
	err = json.Unmarshal(body, &list)
	return list.Items, err
}

// SetImageDown makes every image impossible to fetch.
func (o *Operator) SetImageDown(down bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.imageDown = down
}

// Inspection says what addresses a host's status has.
type Inspection int

// A status has the addresses that the inspection's ramdisk had, which need not be those of the image.
const (
	SameAddresses Inspection = iota
	OtherAddresses
	NoAddresses
)

// SetInspection sets that for all hosts.
func (o *Operator) SetInspection(inspection Inspection) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.inspection = inspection
}

// SetBadHosts makes every image fail on those hosts.
func (o *Operator) SetBadHosts(names ...string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.badHosts = names
}

// ReleasedEarly returns the hosts that were seen without a claim before they were wiped.
func (o *Operator) ReleasedEarly() []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.early
}

// Run steps until ctx ends.
func (o *Operator) Run(ctx context.Context) {
	go func() {
		for kube.Wait(ctx, o.Cloud.Clock, 100*time.Millisecond, nil) {
			if events, err := o.hosts(o.Client.CoreV1().RESTClient().Get()).Param("watch", "true").SetHeader("Accept", "application/json").Stream(ctx); err == nil {
				for decoder := json.NewDecoder(events); decoder.Decode(&struct{}{}) == nil; {
					o.current.Store(false)
				}
				_ = events.Close()
			}
		}
	}()
	for kube.Wait(ctx, o.Cloud.Clock, 250*time.Millisecond, nil) {
		_ = o.Step(ctx) // The next step tries again.
	}
}

// Step brings the ledger and every host's status in line with the hosts' specs. It calls the API server
// only if something has changed.
func (o *Operator) Step(ctx context.Context) (err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.serving == nil {
		o.serving, o.troubles = map[string]string{}, map[string]*trouble{}
	}
	if !o.current.Swap(true) {
		o.known, err = o.Hosts(ctx)
	}
	for i := range o.known {
		err = errors.Join(err, o.step(ctx, &o.known[i]))
	}
	if err != nil {
		o.current.Store(false)
	}
	return err
}

func (o *Operator) step(ctx context.Context, host *Host) error {
	now := status{Provisioning: map[string]string{"state": "available"}, Hardware: hardware{RAM: 65536, CPU: map[string]int{"count": 32}}}
	if o.serving[host.Name] == "" && o.mayProvision(host, &now) {
		if err := o.provision(ctx, host); err != nil {
			return err
		}
	}
	if id := o.serving[host.Name]; id != "" {
		_, reboot := host.Annotations["reboot.metal3.io"]
		if reboot {
			if err := o.Patch(ctx, `{"metadata": {"annotations": {"reboot.metal3.io": null}}}`, host.Name); err != nil {
				return err
			}
		}
		at, wipe := o.Cloud.Clock.Now(), o.Cloud.Dials().DeleteTime
		destroyed := false
		o.Cloud.Meddle(id, func(server *simcore.Server) {
			if host.Spec.Image == nil && server.Gone.IsZero() {
				server.Gone = at.Add(wipe)
			}
			if host.Spec.Image != nil {
				server.Owner, destroyed = cloud.OwnerOf(host.Annotations), !server.Exists(at)
			}
			if !host.Spec.Online && host.Spec.Image != nil {
				_ = o.Cloud.PowerOff(server) // It never fails.
			} else if reboot {
				_ = o.Cloud.Reboot(server) // It never fails.
			}
			o.describe(host, server, at, &now)
		})
		if destroyed {
			// A server that a test takes out of the ledger is a host that was taken out of service.
			defer o.current.Store(false)
			return o.hosts(o.Client.CoreV1().RESTClient().Delete(), host.Name).Do(ctx).Error()
		}
	}
	if reflect.DeepEqual(now, host.Status) {
		return nil
	}
	body, err := json.Marshal(now)
	if err != nil {
		return err
	}
	return o.Patch(ctx, fmt.Sprintf(`{"status": %s}`, body), host.Name, "status")
}

func (o *Operator) describe(host *Host, server *simcore.Server, at time.Time, now *status) {
	switch {
	case !server.Exists(at):
		delete(o.serving, host.Name)
		return
	case !server.Gone.IsZero():
		now.Provisioning["state"] = "deprovisioning"
	case at.Before(server.Booted):
		now.Provisioning["state"] = "provisioning"
	default:
		now.Provisioning["state"], now.PoweredOn = "provisioned", host.Spec.Online && !server.Stopped
	}
	switch o.inspection {
	case SameAddresses:
		now.Hardware.NICs = []map[string]string{{"ip": server.Address}}
	case OtherAddresses:
		own := netip.MustParseAddr(server.Address).As4()
		now.Hardware.NICs = []map[string]string{{"ip": fmt.Sprintf("172.22.%d.%d", own[2], own[3])}}
	case NoAddresses:
	}
	if host.Spec.ConsumerRef == nil {
		o.early = append(o.early, host.Name)
	}
}

func (o *Operator) provision(ctx context.Context, host *Host) error {
	consumer := host.Spec.ConsumerRef
	if consumer == nil || host.Spec.UserData == nil {
		return fmt.Errorf("host %s has an image, and no consumer or no user data", host.Name)
	}
	secret, err := o.Client.CoreV1().Secrets(o.Namespace).Get(ctx, host.Spec.UserData.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	owner := cloud.OwnerOf(host.Annotations)
	id := host.Name + "/" + owner.Attempt
	if _, err := o.Cloud.Create(simcore.Server{
		ID: id, ProviderID: "metal3://" + consumer.Namespace + "/" + id, Account: simcore.Token, Name: consumer.Name,
		Image: host.Spec.Image.URL, Metal: true, Owner: owner, UserData: secret.Data["userData"],
	}); err != nil {
		return err
	}
	o.serving[host.Name] = id
	return nil
}
