package metal3

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
)

// provisioning is the part of a host's spec that a consumer sets. In a patch, nil clears a field.
type provisioning struct {
	ConsumerRef *corev1.ObjectReference `json:"consumerRef"`
	Image       *image                  `json:"image"`
	UserData    *corev1.SecretReference `json:"userData"`
	MetaData    *corev1.SecretReference `json:"metaData"`
	Online      bool                    `json:"online"`
}

// patch changes a host only if it is still as it was read. A nil annotation is removed.
func patch[Spec any](ctx context.Context, d *driver, h *host, annotations map[string]*string, spec Spec) error {
	var body struct {
		Metadata struct {
			ResourceVersion string             `json:"resourceVersion"`
			Annotations     map[string]*string `json:"annotations,omitempty"`
		} `json:"metadata"`
		Spec Spec `json:"spec"`
	}
	body.Metadata.ResourceVersion, body.Metadata.Annotations, body.Spec = h.ResourceVersion, annotations, spec
	var patched host
	err := call(ctx, d, http.MethodPatch, d.hosts+"/"+url.PathEscape(h.Name), &body, &patched)
	if err == nil && patched.Name != h.Name {
		return cloud.ErrUnreadable
	}
	return err
}

// withoutTags returns the annotations that remove Drover's tags.
func withoutTags() map[string]*string {
	annotations := map[string]*string{}
	for _, key := range cloud.TagKeys() {
		annotations[key] = nil
	}
	return annotations
}

func secretName(attemptID string) string { return "drover-" + attemptID }

// Create claims the host that the attempt recorded. It is safe to replay, as a free host is filled only once.
func (d *driver) Create(ctx context.Context, spec cloud.InstanceSpec) (string, error) {
	h, err := d.host(ctx, spec.FreeHost)
	if err != nil && !cloud.Is(err, cloud.NotFound) {
		return "", cloud.Unsent(err)
	}
	id := ptr.Deref(h, host{}).Name + "/" + spec.Owner.Attempt
	switch {
	case h != nil && h.instanceID() == id:
		return id, nil
	case h == nil && spec.Replay:
		// It may come back from a backup, with the first try's claim.
		return "", cloud.Unsent(err)
	case h == nil || h.freeHost() != spec.FreeHost:
		_ = d.deleteSecret(ctx, spec.Owner.Attempt) // An earlier try may have left it, and it also goes with the host.
		failure := cloud.Refusal(cloud.Busy, "the chosen BareMetalHost was taken or changed before it could be claimed")
		failure.Final = true
		return "", failure
	case !h.free():
		return "", cloud.Refusal(cloud.Busy, "BareMetalHost "+h.Name+" is no longer available")
	}
	if err := d.createSecret(ctx, h, spec); err != nil {
		return "", cloud.Unsent(err)
	}
	annotations := withoutTags()
	for key, value := range spec.Owner.Tags(map[string]string{annotationClaim: spec.Owner.Attempt, annotationType: spec.Placement.Type}) {
		annotations[key] = &value
	}
	settings, secret := ptr.Deref(spec.Instance.Metal3, v1.Metal3Instance{}), &corev1.SecretReference{Name: secretName(spec.Owner.Attempt)}
	boot := &image{URL: string(spec.Instance.Image), Checksum: settings.ImageChecksum, Format: settings.ImageFormat}
	if boot.Checksum != "" {
		boot.ChecksumType = "auto"
	}
	if err := patch(ctx, d, h, annotations, provisioning{
		ConsumerRef: &corev1.ObjectReference{APIVersion: v1.GroupVersion.String(), Kind: v1.KindMachine, Namespace: d.home, Name: spec.Name},
		Image:       boot, UserData: secret, MetaData: secret, Online: true,
	}); err != nil {
		// After a refused replay the first claim may still land, and needs the Secret.
		if cloud.Classify(err).Refused && !spec.Replay {
			_ = d.deleteSecret(ctx, spec.Owner.Attempt) // It also goes with the host.
		}
		return "", err
	}
	return id, nil
}

// createSecret stores the user data under the attempt's name, so that a claim that loses a race overwrites nothing.
func (d *driver) createSecret(ctx context.Context, h *host, spec cloud.InstanceSpec) error {
	err := call(ctx, d, http.MethodPost, d.secrets, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Name:            secretName(spec.Owner.Attempt),
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "metal3.io/v1alpha1", Kind: "BareMetalHost", Name: h.Name, UID: h.UID}},
		},
		Data: map[string][]byte{"userData": spec.UserData, "metaData": fmt.Appendf(nil, "local-hostname: %q\nlocal_hostname: %[1]q\n", spec.Name)},
	}, &nothing{})
	if cloud.Is(err, cloud.Busy) {
		return nil
	}
	return err
}

func (d *driver) deleteSecret(ctx context.Context, attemptID string) error {
	err := call[nothing](ctx, d, http.MethodDelete, d.secrets+"/"+url.PathEscape(secretName(attemptID)), nil, &nothing{})
	if cloud.Is(err, cloud.NotFound) {
		return nil
	}
	return err
}

// Delete takes the next step of a release. The claim goes last, so nobody takes a host that is not yet wiped.
func (d *driver) Delete(ctx context.Context, id string) error {
	h, err := d.claimed(ctx, id)
	switch {
	case err != nil:
		return err
	case h.Status.Provisioning.State == "":
		return cloud.Refusal(cloud.Busy, "BareMetalHost "+h.Name+" has no status yet")
	case h.Spec.Image != nil:
		return patch(ctx, d, h, nil, provisioning{ConsumerRef: h.Spec.ConsumerRef, Online: h.Spec.DisablePowerOff})
	case !h.idle():
		return nil
	}
	if err := d.deleteSecret(ctx, h.Annotations[annotationClaim]); err != nil {
		return err
	}
	annotations := withoutTags()
	annotations[annotationClaim], annotations[annotationType] = nil, nil
	return patch(ctx, d, h, annotations, provisioning{Online: h.Spec.DisablePowerOff})
}

func (d *driver) Start(ctx context.Context, id string) error {
	return d.amend(ctx, id, nil, map[string]bool{"online": true})
}

func (d *driver) Reboot(ctx context.Context, id string) error {
	return d.amend(ctx, id, hardReboot(), map[string]bool{})
}

// hardReboot makes the operator cut the power. It removes the annotation once the host is off, and then goes by spec.online.
func hardReboot() map[string]*string {
	return map[string]*string{"reboot.metal3.io": new(`{"mode":"hard"}`)}
}

// PowerOff needs the annotation too, as spec.online alone asks the operating system first.
func (d *driver) PowerOff(ctx context.Context, id string) error {
	switch h, err := d.claimed(ctx, id); {
	case err != nil:
		return err
	case h.Spec.DisablePowerOff:
		return cloud.Refusal(cloud.Invalid, "BareMetalHost "+h.Name+" cannot be powered off, as it has spec.disablePowerOff")
	default:
		return patch(ctx, d, h, hardReboot(), map[string]bool{"online": false})
	}
}

// Adopt takes another consumer's claim over, and ends the pause that Cluster API put on the host. It leaves the
// image as it is, as any change of that would wipe the host.
func (d *driver) Adopt(call cloud.Caller, id string, owner cloud.Owner) error {
	h, err := cloud.Fetch(call, id, d.listed)
	if err != nil {
		return err
	}
	_, claim, _ := strings.Cut(id, "/")
	annotations := withoutTags()
	for key, value := range owner.Tags(map[string]string{annotationClaim: claim}) {
		annotations[key] = &value
	}
	if h.Annotations[annotationPaused] == "metal3.io/capm3" {
		annotations[annotationPaused] = nil
	}
	consumer := &corev1.ObjectReference{APIVersion: v1.GroupVersion.String(), Kind: v1.KindMachine, Namespace: d.home, Name: h.instance().Name}
	return call(func(ctx context.Context) error {
		return patch(ctx, d, h, annotations, map[string]*corev1.ObjectReference{"consumerRef": consumer})
	})
}

// Disown leaves the consumerRef, without which another Machine could take the retained host.
func (d *driver) Disown(ctx context.Context, id string) error {
	return d.amend(ctx, id, withoutTags(), map[string]bool{})
}

func (d *driver) amend(ctx context.Context, id string, annotations map[string]*string, spec map[string]bool) error {
	h, err := d.claimed(ctx, id)
	if err != nil {
		return cloud.Unsent(err)
	}
	return patch(ctx, d, h, annotations, spec)
}
