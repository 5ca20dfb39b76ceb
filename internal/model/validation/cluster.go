package validation

import (
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/cloud/sanitize"
)

// Selector parses the label selector in a field.
func Selector(field string, selector *metav1.LabelSelector) (labels.Selector, error) {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return nil, fmt.Errorf("%s: %s", field, sanitize.Message(err.Error()))
	}
	return parsed, nil
}

// Builder checks that the driver is one that builds a cluster's infrastructure.
func Builder(driver cloud.Driver) error {
	if _, builds := driver.(cloud.Builder); builds {
		return nil
	}
	return errors.New("infrastructure.accountName: must name an account with provider openstack")
}

// Bastion checks that a cluster's bastion can be reached.
func Bastion(wanted *v1.Infrastructure) error {
	if block := wanted.Bastion.Instance.OpenStack; (block == nil || block.FloatingIP == nil) && wanted.Network.ExternalNetwork == "" {
		return errors.New("infrastructure.bastion.instance.openstack.floatingIP: set it, as the network has no externalNetwork")
	}
	return nil
}
