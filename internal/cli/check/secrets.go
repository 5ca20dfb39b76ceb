package check

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/manifest"
)

// secretInFiles decodes a Secret if the files have it. What sops has encrypted is readable only once it is in the cluster.
func (f Files) secretInFiles(id identity, secret *corev1.Secret) (found bool, err error) {
	i := slices.IndexFunc(f.Documents, func(d manifest.Document) bool {
		return d.APIVersion == "v1" && f.identify(d) == id && d.Root.Get("sops") == nil
	})
	if i < 0 {
		return false, nil
	}
	return true, f.Documents[i].DecodeInto(secret).OrNil()
}

// dataOf merges a Secret's two maps, as the API server does.
func dataOf(secret *corev1.Secret) map[string][]byte {
	data := map[string][]byte{}
	maps.Copy(data, secret.Data)
	for key, text := range secret.StringData {
		data[key] = []byte(text)
	}
	return data
}

// keyless reports whether an account needs the credentials of the controller's own process.
func keyless(spec v1.CloudAccountSpec, secret map[string][]byte) bool {
	return spec.Provider == v1.ProviderAWS && secret["AWS_ACCESS_KEY_ID"] == nil && secret["AWS_SECRET_ACCESS_KEY"] == nil
}
