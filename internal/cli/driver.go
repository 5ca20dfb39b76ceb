package cli

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/drivers"
	"drover.dev/drover/internal/model"
)

// driverCan asks a driver that has no credentials, so that no Secret is read in vain.
func driverCan[Ability any](account *v1.CloudAccount) bool {
	factory := drivers.All()[account.Spec.Provider]
	if factory == nil {
		return false
	}
	driver, err := factory(cloud.Config{Account: account.Spec, Namespace: account.Namespace, Offline: true})
	_, can := driver.(Ability)
	return err == nil && can
}

// driverOf returns a driver that calls the account's cloud from here.
func (c *cluster) driverOf(ctx context.Context, account *v1.CloudAccount) (cloud.Driver, error) {
	if account.Spec.SecretRef == nil {
		return nil, errors.New("the account uses the credentials of Drover's own pod")
	}
	return newDriver(ctx, c, account, false)
}

func newDriver(ctx context.Context, secrets client.Reader, account *v1.CloudAccount, ambient bool) (cloud.Driver, error) {
	var secret corev1.Secret
	if ref := account.Spec.SecretRef; ref != nil {
		if err := secrets.Get(ctx, model.Sibling(account, ref.Name), &secret); err != nil {
			return nil, err
		}
	}
	return drivers.All()[account.Spec.Provider](cloud.Config{Account: account.Spec, Secret: secret.Data, Transport: cloud.NewTransport(), Namespace: account.Namespace, Ambient: ambient})
}
