package conformance

import (
	"fmt"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/simcore"
)

// offline holds a driver that was built from the account's spec alone to the real one.
func offline(b *Bench) {
	good := b.Spec()
	specs := []cloud.InstanceSpec{good, good, good, good, good}
	specs[1].Placement.Zone, specs[2].Placement.Zone = "", "no-such-zone"
	specs[3].Placement.CapacityType, specs[4].Instance.Image = v1.Spot, "no-such-image"
	for _, bad := range b.Subject.BadTags {
		spec := good
		spec.Instance.Tags = bad
		specs = append(specs, spec)
	}

	calls, full := b.Cloud.Calls(), b.config(simcore.Token)
	full.Account.SecretRef = &v1.SecretRef{Name: "cloud"}
	driver, err := b.Subject.New(cloud.Config{Account: full.Account, Namespace: full.Namespace, Offline: true})
	b.Must(err)
	Equal(b, "traits", describe(driver.Traits(), good.Instance), describe(b.Driver.Traits(), good.Instance))
	for i, spec := range specs {
		Equal(b, fmt.Sprint("verdict on spec ", i), fmt.Sprint(driver.Validate(spec)), fmt.Sprint(b.Driver.Validate(spec)))
	}

	for pattern, account := range b.Subject.BadAccounts {
		_, err := b.Subject.New(cloud.Config{Account: account, Namespace: full.Namespace, Offline: true})
		b.WantRefusal(err, cloud.Invalid, pattern)
		config := cloud.Config{Account: account, Namespace: full.Namespace, Transport: full.Transport, Ambient: true}
		if account.SecretRef != nil {
			config.Secret = full.Secret
		}
		_, online := b.Subject.New(config)
		Equal(b, "verdict on an account", fmt.Sprint(err), fmt.Sprint(online))
	}
	Equal(b, "calls", b.Cloud.Calls()-calls, 0)
}

func describe(traits cloud.Traits, instance v1.Instance) string {
	var labels map[string]string
	if traits.NodeLabels != nil {
		labels, traits.NodeLabels = traits.NodeLabels(instance), nil
	}
	return fmt.Sprintf("%+v, with the Node labels %v", traits, labels)
}

// untidySecret has what scripts write: a line end after each value, and a blank for a value that is not set.
func untidySecret(b *Bench) {
	id, _ := b.Create(b.Spec())
	for _, blank := range []string{"", "\n", " \r\n", "\ufeff\n"} {
		config := b.config(simcore.Token)
		for key, value := range config.Secret {
			config.Secret[key] = fmt.Appendf(nil, "\ufeff\n%s \r\n", value)
		}
		for _, key := range b.Subject.OptionalKeys {
			config.Secret[key] = []byte(blank)
		}
		var err error
		b.Driver, err = b.Subject.New(config)
		b.Must(err)
		Equal(b, fmt.Sprintf("listed with %q in the optional keys", blank), b.Listed()[id].ID, id)
	}
}
