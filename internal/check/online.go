package check

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/kube"
	"drover.dev/drover/internal/launch"
	"drover.dev/drover/internal/manifest"
)

const callTimeout = 30 * time.Second

// Access is how an online check reaches the clouds, and the accounts and Secrets that the files lack.
type Access struct {
	Transport http.RoundTripper
	// Cluster is called only if something is needed from the cluster.
	Cluster func() (client.Reader, *rest.Config, error)
}

// Online tries each account's credentials, and looks up each template's image, types and zones. It only
// reads. Untried lists what it had no way to try. The files must have passed Offline.
func (f Files) Online(ctx context.Context, access Access) (problems, untried manifest.Problems, err error) {
	o := online{Files: f, Access: access, defined: f.index(), accounts: map[identity]*account{}}
	for _, object := range f.Objects {
		if object.Kind == v1.KindCloudAccount {
			_, err = o.open(ctx, f.identify(object.Document), object.Document, "spec")
		} else if m, ok := machineOf(object); ok {
			err = o.tryMachine(ctx, object.Document, m)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return slices.Compact(o.problems.Sorted()), o.untried, ctx.Err()
}

type online struct {
	Files
	Access
	defined map[identity]manifest.Object
	// accounts holds nil for one that was tried and cannot be used.
	accounts          map[identity]*account
	problems, untried manifest.Problems
}

// account is a CloudAccount whose credentials work.
type account struct {
	*v1.CloudAccount
	driver cloud.Driver
	budget *rate.Limiter
	// answers keeps many pools from asking the same.
	answers map[string]error
	zones   []string
}

// ask makes a call within the cloud's rate limit, unless the question was asked before.
func (a *account) ask(ctx context.Context, question string, call func(context.Context) error) error {
	if _, asked := a.answers[question]; !asked {
		if err := a.budget.Wait(ctx); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		a.answers[question] = call(ctx)
	}
	return a.answers[question]
}

// open returns an account, or nil if it has a problem. That is reported once: on the account if the
// files define it, and else at the given field of the first document that names it.
func (o *online) open(ctx context.Context, id identity, user manifest.Document, field string) (*account, error) {
	if opened, tried := o.accounts[id]; tried {
		return opened, nil
	}
	o.accounts[id] = nil
	at := func(message string) manifest.Problem {
		return user.Problem(field, "CloudAccount %s: %s", id.Name, message)
	}
	object, defined := o.defined[id].Typed.(*v1.CloudAccount)
	if defined {
		at = func(message string) manifest.Problem {
			return place(o.defined[id].Document, "", "spec.secretRef", message)
		}
	} else {
		object = &v1.CloudAccount{}
		if err := o.fetch(ctx, id, object); apierrors.IsNotFound(err) {
			o.problems = append(o.problems, at("is neither in the files nor in namespace "+id.Namespace+" of the cluster; add it"))
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
	config, err := o.configure(ctx, id.Namespace, object.Spec)
	switch {
	case apierrors.IsNotFound(err):
		o.problems = append(o.problems, at(fmt.Sprintf("Secret %s is neither in the files nor in namespace %s of the cluster; create it", object.Spec.SecretRef.Name, id.Namespace)))
	case err != nil:
		return nil, err
	case keyless(object.Spec, config.Secret):
		o.untried = append(o.untried, at("not tried: without the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, it needs the controller's --ambient-credentials"))
	default:
		if o.accounts[id], err = o.signIn(ctx, object, config); err != nil {
			o.problems = append(o.problems, at(cloud.Classify(err).Message))
		}
	}
	return o.accounts[id], nil
}

func (o *online) fetch(ctx context.Context, id identity, into client.Object) error {
	cluster, _, err := o.Cluster()
	if err == nil {
		err = cluster.Get(ctx, id.Key, into)
	}
	if err != nil {
		return fmt.Errorf("%s %s is not in the files, so it must be read from the cluster: %w", id.kind, id.Name, err)
	}
	return nil
}

func (o *online) configure(ctx context.Context, namespace string, spec v1.CloudAccountSpec) (config cloud.Config, err error) {
	config = cloud.Config{Account: spec, Transport: o.Transport, Namespace: namespace}
	if spec.SecretRef != nil {
		config.Secret, err = o.secret(ctx, identity{"Secret", kube.Key{Namespace: namespace, Name: spec.SecretRef.Name}})
	} else if spec.Provider == v1.ProviderMetal3 {
		_, config.Local, err = o.Cluster()
	}
	return config, err
}

func (o *online) secret(ctx context.Context, id identity) (map[string][]byte, error) {
	var secret corev1.Secret
	found, err := o.secretInFiles(id, &secret)
	if !found {
		err = o.fetch(ctx, id, &secret)
	}
	return dataOf(&secret), err
}

// signIn also lists, as some drivers know their identity without asking.
func (o *online) signIn(ctx context.Context, object *v1.CloudAccount, config cloud.Config) (*account, error) {
	driver, err := o.Drivers[object.Spec.Provider](config)
	if err != nil {
		return nil, err
	}
	traits := driver.Traits()
	opened := &account{CloudAccount: object, driver: driver, budget: rate.NewLimiter(rate.Limit(traits.Rate), traits.Burst), answers: map[string]error{}}
	if err := opened.ask(ctx, "credentials", func(ctx context.Context) (err error) {
		if _, err = driver.Identity(ctx); err == nil {
			_, err = driver.List(ctx, "")
		}
		return err
	}); err != nil {
		return nil, fmt.Errorf("cannot list the account: %s", cloud.Classify(err).Message)
	}
	return opened, nil
}

func (o *online) tryMachine(ctx context.Context, document manifest.Document, m machine) error {
	a, err := o.open(ctx, o.sibling(document, v1.KindCloudAccount, m.account), document, m.path+".accountName")
	if a == nil {
		return err
	}
	o.problems = append(o.problems, m.foreignBlocks(document, a.CloudAccount)...)
	note := func(field string, err error) bool {
		if err != nil {
			o.problems = append(o.problems, place(document, m.path, field, cloud.Classify(err).Message))
		}
		return err != nil
	}
	for _, placement := range (launch.Market{Instance: m.instance, DefaultZone: a.Spec.Region}).Placements() {
		if note("instance", a.driver.Validate(cloud.InstanceSpec{Instance: m.instance, Placement: placement})) {
			break
		}
	}
	described := kube.Digest(m.instance)
	for i, kind := range m.instance.Types {
		note(fmt.Sprintf("instance.types[%d]", i), a.ask(ctx, "type "+kind+described, func(ctx context.Context) error {
			_, err := a.driver.Capacity(ctx, kind, m.instance)
			return err
		}))
	}
	catalogue, has := a.driver.(cloud.Catalogue)
	if !has {
		o.untried = append(o.untried, document.Problem(m.path+".instance", "not tried: this driver cannot look up images and zones"))
		return nil
	}
	note("instance.image", a.ask(ctx, "names "+described, func(ctx context.Context) error { return catalogue.LookUp(ctx, m.instance) }))
	if len(m.instance.Zones) == 0 || note("instance.zones", a.ask(ctx, "zones", func(ctx context.Context) (err error) {
		a.zones, err = catalogue.Zones(ctx)
		return err
	})) {
		return nil
	}
	for i, zone := range m.instance.Zones {
		if !slices.Contains(a.zones, zone) {
			note(fmt.Sprintf("instance.zones[%d]", i), noSuchZone(zone, a.zones))
		}
	}
	return nil
}

func noSuchZone(zone string, zones []string) error {
	if len(zones) == 0 {
		return fmt.Errorf("the account has no zone %q, nor any other; leave zones out", zone)
	}
	return fmt.Errorf("the account has no zone %q; %s", zone, suggest(zone, slices.Compact(slices.Sorted(slices.Values(zones)))))
}
