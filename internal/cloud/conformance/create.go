package conformance

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/test/lab/loopback"
)

func lifecycle(b *Bench) {
	b.Cloud.Set(func(d *simcore.Dials) { d.BootTime = time.Minute })
	spec := b.Spec()
	id, server := b.Create(spec)
	Equal(b, "state while it boots", b.Get(id).State, cloud.Starting)
	b.Clock.Step(time.Minute)
	for how, instance := range map[string]cloud.Instance{"by id": b.Get(id), "listed": b.Listed()[id]} {
		Equal(b, how+": id", instance.ID, id)
		Equal(b, how+": name", instance.Name, spec.Name)
		Equal(b, how+": owner", instance.Owner, spec.Owner)
		Equal(b, how+": type", instance.Type, spec.Placement.Type)
		Equal(b, how+": zone", instance.Zone, spec.Placement.Zone)
		Equal(b, how+": state", instance.State, cloud.Running)
		Equal(b, how+": has the server's address", slices.ContainsFunc(instance.Addresses, func(a corev1.NodeAddress) bool { return a.Address == server.Address }), true)
	}
}

func oneRequestPerCreate(b *Bench) {
	// This leaves a connection open, and Go is readier to resend on one that it reuses.
	b.Create(b.Spec())
	for name, test := range map[string]struct {
		fault   simcore.Fault
		refused bool
	}{
		"lost request": {simcore.LoseRequest, false}, "lost reply": {simcore.LoseReply, false},
		"502 before": {simcore.FailBefore, false}, "502 after": {simcore.FailAfter, false},
		"web page": {simcore.Garble, false}, "empty object": {simcore.Empty, false},
		"429": {simcore.Throttle, true}, "404": {simcore.NotFound, true},
	} {
		b.Listed()
		spec, before := b.Spec(), b.Cloud.Calls(simcore.OpCreate)
		b.Fail(simcore.OpCreate, test.fault)
		id, err := b.Driver.Create(b.Context(), spec)
		Equal(b, name+": requests", b.Cloud.Calls(simcore.OpCreate)-before, 1)
		if err == nil {
			b.Errorf("%s: got instance %q and no error", name, id)
			continue
		}
		Equal(b, fmt.Sprintf("%s: refused (%v)", name, err), cloud.Classify(err).Refused, test.refused)
	}
}

func unreachable(b *Bench) {
	b.endpoint = "http://" + loopback.Address()
	_, err := b.Connect(simcore.Token).Create(b.Context(), b.Spec())
	b.WantRefusal(err, cloud.Unavailable, ".")
}

func refusals(b *Bench) {
	b.Create(b.Spec())
	spec := b.Spec()
	spec.Instance.Image, spec.Prepared.Image = simcore.MissingImage, simcore.MissingImage
	_, err := b.Driver.Create(b.Context(), spec)
	b.WantRefusal(err, cloud.Invalid, "(?i)image|os_id")

	b.Cloud.Set(func(d *simcore.Dials) { d.Quota = 1 })
	_, err = b.Driver.Create(b.Context(), b.Spec())
	b.WantRefusal(err, cloud.OverQuota, "(?i)limit|quota")
	Equal(b, "servers", len(b.Cloud.Created()), 1)

	b.Cloud.Set(func(d *simcore.Dials) { d.Quota, d.SoldOut = 0, func(_, _ string) bool { return true } })
	id, err := b.Driver.Create(b.Context(), b.Spec())
	if err != nil {
		b.WantRefusal(err, cloud.NoCapacity, ".")
		return
	}
	// Some clouds look for room only after they have answered.
	b.Clock.Step(time.Minute)
	Equal(b, "state without capacity", b.Get(id).State, cloud.Failed)
	Equal(b, "fault without capacity", b.Get(id).Fault, cloud.NoCapacity)
}

func onePlacementRefused(b *Bench) {
	for _, refusal := range b.Subject.Refusals {
		spec := b.Spec()
		b.Cloud.Set(func(d *simcore.Dials) { d.Refuse = simcore.RefuseIn(spec.Placement, refusal.Reply) })
		_, err := b.Driver.Create(b.Context(), spec)
		b.WantRefusal(err, refusal.Class, refusal.Pattern)
		Equal(b, refusal.Pattern+" lasts", cloud.Classify(err).Permanent(), true)
	}
	Equal(b, "requests", b.Cloud.Calls(simcore.OpCreate), len(b.Subject.Refusals))
	Equal(b, "servers", len(b.Cloud.Created()), 0)
}

func rejectedCredentials(b *Bench) {
	const token = "a-token-that-was-never-valid"
	id, _ := b.Create(b.Spec())
	driver := b.Connect(token)
	_, listErr := b.Walk(driver)
	_, getErr := driver.Get(b.Context(), id)
	_, createErr := driver.Create(b.Context(), b.Spec())
	for _, err := range []error{listErr, getErr, createErr, driver.Delete(b.Context(), id)} {
		b.WantRefusal(err, cloud.Unauthorized, ".")
		Equal(b, "the error quotes the token", strings.Contains(fmt.Sprint(err), token), false)
	}
}

func throttling(b *Bench) {
	b.Listed()
	before := b.Cloud.Calls(simcore.OpList)
	b.Fail(simcore.OpList, simcore.Throttle)
	_, err := b.Walk(b.Driver)
	b.WantRefusal(err, cloud.Throttled, ".")
	Equal(b, "requests", b.Cloud.Calls(simcore.OpList)-before, 1)
	if err != nil && !b.Subject.NoRetryAfter {
		Equal(b, "the wait that the cloud asked for", cloud.Classify(err).RetryAfter, time.Second)
		b.Cloud.Set(func(d *simcore.Dials) { d.RetryAfter = 3600 })
		_, err = b.Walk(b.Driver)
		Equal(b, "a long wait", cloud.Classify(err).RetryAfter, time.Hour)
	}
}

func providerID(b *Bench) {
	spec := b.Spec()
	id, server := b.Create(spec)
	spelled := b.Driver.ProviderID(id, spec.Placement.Zone)
	Equal(b, "provider id", spelled, server.ProviderID)
	Equal(b, spelled+" matches "+b.Subject.ProviderID, regexp.MustCompile("^"+b.Subject.ProviderID+"$").MatchString(spelled), true)
	Equal(b, "its instance", b.Driver.InstanceID(spelled, spec.Instance), id)
	for _, foreign := range []string{"", "kind://docker/kind/node", "gce://project/zone/" + server.ID} {
		Equal(b, "the instance of "+foreign, b.Driver.InstanceID(foreign, spec.Instance), "")
	}
}

func tags(b *Bench) {
	spec := b.Spec()
	spec.Instance.Tags = v1.Tags{"team": "web", "Drover-Machine": "forged", "drover-cluster": "forged"}
	id, _ := b.Create(spec)
	Equal(b, "owner, with user tags that look like ours", b.Get(id).Owner, spec.Owner)

	b.Must(b.Driver.Disown(b.Context(), id))
	Equal(b, "owner once disowned", b.Get(id).Owner, cloud.Owner{})
	left := b.Server(spec.Name).Tags
	Equal(b, fmt.Sprintf("ours among %q", left), slices.ContainsFunc(left, cloud.IsOurs), false)
	Equal(b, fmt.Sprintf("the user's among %q", left), slices.Contains(left, "team:web") || slices.Contains(left, "team=web"), true)

	calls := b.Cloud.Calls()
	for _, bad := range b.Subject.BadTags {
		spec.Instance.Tags = bad
		b.WantRefusal(b.Driver.Validate(spec), cloud.Invalid, `^instance\.tags`)
	}
	Equal(b, "calls to validate", b.Cloud.Calls()-calls, 0)
}

func userData(b *Bench) {
	traits := b.Driver.Traits()
	Equal(b, "limit", traits.MaxUserData, b.Subject.MaxUserData)
	// Some SDKs take text that is valid base64 for already encoded.
	samples := [][]byte{b.Spec().UserData, []byte("abcd"), bytes.Repeat([]byte("#"), max(traits.MaxUserData, 1))}
	if traits.BinaryUserData {
		samples = append(samples, []byte{0x1f, 0x8b, 0, 0xff, 0xfe})
	}
	for _, sample := range samples {
		spec := b.Spec()
		spec.UserData = sample
		_, server := b.Create(spec)
		Equal(b, fmt.Sprintf("%d bytes arrive unchanged", len(sample)), bytes.Equal(server.UserData, sample), true)
	}
	if traits.MaxUserData > 0 {
		spec := b.Spec()
		spec.UserData = bytes.Repeat([]byte("#"), traits.MaxUserData+3)
		_, err := b.Driver.Create(b.Context(), spec)
		b.WantRefusal(err, cloud.Invalid, "(?i)user.?data")
	}
}

func capacity(b *Bench) {
	instance := b.Subject.Instance
	got, err := b.Driver.Capacity(b.Context(), instance.Types[0], instance)
	b.Must(err)
	Equal(b, "capacity", got, b.Subject.Capacity)
	_, err = b.Driver.Capacity(b.Context(), "no-such-type", instance)
	b.WantRefusal(err, cloud.Invalid, "no-such-type")
}
