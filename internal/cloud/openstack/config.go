package openstack

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"sigs.k8s.io/yaml"

	"drover.dev/drover/internal/cloud"
)

// cloudEntry is one cloud of a clouds.yaml. The SDK's parser is not used, as it reads local files and
// the environment.
type cloudEntry struct {
	Auth struct {
		URL               string `json:"auth_url"`
		Username          string `json:"username"`
		UserID            string `json:"user_id"`
		Password          string `json:"password"`
		ProjectID         string `json:"project_id"`
		ProjectName       string `json:"project_name"`
		UserDomainID      string `json:"user_domain_id"`
		UserDomainName    string `json:"user_domain_name"`
		ProjectDomainID   string `json:"project_domain_id"`
		ProjectDomainName string `json:"project_domain_name"`
		DomainID          string `json:"domain_id"`
		DomainName        string `json:"domain_name"`
		CredentialID      string `json:"application_credential_id"`
		CredentialName    string `json:"application_credential_name"`
		CredentialSecret  string `json:"application_credential_secret"`
	} `json:"auth"`
	AuthType     string `json:"auth_type"`
	Region       string `json:"region_name"`
	Interface    string `json:"interface"`
	EndpointType string `json:"endpoint_type"`
	Verify       *bool  `json:"verify"`
	CACert       string `json:"cacert"`
	Cert         string `json:"cert"`
	Key          string `json:"key"`
}

// settings is all that is needed to log in and to find the services.
type settings struct {
	auth         gophercloud.AuthOptions
	region       string
	availability gophercloud.Availability
	transport    http.RoundTripper
}

func readSettings(config cloud.Config) (settings, error) {
	if endpoint := config.Account.Endpoint; endpoint != "" && !safeURL(endpoint) {
		return settings{}, cloud.Invalidf("spec.endpoint: give Keystone's https URL; plain http is allowed only on loopback")
	}
	if config.Offline {
		return settings{}, nil
	}
	entry, err := pickCloud(config)
	if err != nil {
		return settings{}, err
	}
	read := settings{
		region:       cmp.Or(config.Account.Region, entry.Region),
		availability: gophercloud.Availability(strings.TrimSuffix(cmp.Or(entry.Interface, entry.EndpointType, "public"), "URL")),
	}
	endpoint := cmp.Or(config.Account.Endpoint, entry.Auth.URL)
	switch {
	case entry.CACert != "":
		return read, cloud.Invalidf(`clouds.yaml: cacert names a local file, which is refused; remove it, and put the certificate under the Secret's key "cacert"`)
	case entry.Cert != "" || entry.Key != "":
		return read, cloud.Invalidf("clouds.yaml: cert and key name local files, which are refused; remove them, and use a password or an application credential")
	case entry.Verify != nil && !*entry.Verify:
		return read, cloud.Invalidf(`clouds.yaml: verify: false is refused; remove it, and put the cloud's CA under the Secret's key "cacert"`)
	case !slices.Contains([]gophercloud.Availability{"public", "internal", "admin"}, read.availability):
		return read, cloud.Invalidf("clouds.yaml: interface must be public, internal or admin")
	case !safeURL(endpoint):
		return read, cloud.Invalidf("clouds.yaml: auth.auth_url must be Keystone's https URL; plain http is allowed only on loopback")
	}
	if read.auth, err = entry.credentials(); err != nil {
		return read, err
	}
	read.auth.IdentityEndpoint = strings.TrimSuffix(strings.TrimRight(endpoint, "/"), "/v3") + "/v3/"
	read.transport, err = trusting(config.Transport, config.SecretText("cacert"))
	return read, err
}

func pickCloud(config cloud.Config) (cloudEntry, error) {
	var file struct {
		Clouds map[string]cloudEntry `json:"clouds"`
	}
	if config.SecretText("clouds.yaml") == "" {
		return cloudEntry{}, cloud.Invalidf(`the Secret has no key "clouds.yaml": put the file that Horizon hands out there`)
	}
	// The parser's error may quote the password.
	if yaml.Unmarshal(config.Secret["clouds.yaml"], &file) != nil || len(file.Clouds) == 0 {
		return cloudEntry{}, cloud.Invalidf(`clouds.yaml is not YAML with a map "clouds" of at least one cloud; put the password and the ids in quotes`)
	}
	names, name := slices.Sorted(maps.Keys(file.Clouds)), config.SecretText("cloud")
	if name == "" && len(names) == 1 {
		name = names[0]
	}
	entry, found := file.Clouds[name]
	if !found {
		return entry, cloud.Invalidf(`clouds.yaml has the clouds %s: put the name of one under the Secret's key "cloud"`, strings.Join(names, ", "))
	}
	return entry, nil
}

func (e cloudEntry) credentials() (gophercloud.AuthOptions, error) {
	a := e.Auth
	auth := gophercloud.AuthOptions{UserID: a.UserID}
	if a.UserID == "" && a.CredentialID == "" {
		auth.Username = a.Username
		auth.DomainID, auth.DomainName = domain(a.UserDomainID, a.UserDomainName, a.DomainID, a.DomainName)
	}
	switch {
	case !slices.Contains([]string{"", "password", "v3password", "v3applicationcredential"}, e.AuthType):
		return auth, cloud.Invalidf("clouds.yaml: auth_type must be password or v3applicationcredential; make an application credential and use that")
	case a.CredentialID+a.CredentialName != "" && a.CredentialSecret == "":
		return auth, cloud.Invalidf("clouds.yaml has no auth.application_credential_secret: add it")
	case a.CredentialID == "" && a.UserID+a.Username == "":
		return auth, cloud.Invalidf("clouds.yaml names no user: add auth.username or auth.application_credential_id")
	case a.CredentialID+a.CredentialName != "":
		auth.ApplicationCredentialID, auth.ApplicationCredentialName, auth.ApplicationCredentialSecret = a.CredentialID, a.CredentialName, a.CredentialSecret
		return auth, nil
	case a.Password == "":
		return auth, cloud.Invalidf("clouds.yaml has no auth.password, which Horizon leaves out: add it, or use an application credential")
	case a.ProjectID+a.ProjectName == "":
		return auth, cloud.Invalidf("clouds.yaml names no project: add auth.project_id")
	}
	auth.Password, auth.Scope = a.Password, &gophercloud.AuthScope{ProjectID: a.ProjectID}
	if a.ProjectID == "" {
		auth.Scope.ProjectName = a.ProjectName
		auth.Scope.DomainID, auth.Scope.DomainName = domain(a.ProjectDomainID, a.ProjectDomainName, cmp.Or(a.DomainID, auth.DomainID), cmp.Or(a.DomainName, auth.DomainName))
	}
	return auth, nil
}

// domain returns the first of an id, a name and their fallbacks that is set. Keystone takes only one.
func domain(id, name, fallbackID, fallbackName string) (string, string) {
	if id+name == "" {
		id, name = fallbackID, fallbackName
	}
	if id == "" && name != "" {
		return "", name
	}
	return cmp.Or(id, "default"), ""
}

// safeURL reports whether credentials may be sent there.
func safeURL(text string) bool {
	parsed, err := url.Parse(text)
	if err != nil || parsed.Host == "" || parsed.User != nil {
		return false
	}
	address, _ := netip.ParseAddr(parsed.Hostname())
	return parsed.Scheme == "https" || (parsed.Scheme == "http" && (address.IsLoopback() || parsed.Hostname() == "localhost"))
}

// trusting returns a transport that trusts a private CA alone, if there is one.
func trusting(transport http.RoundTripper, ca string) (http.RoundTripper, error) {
	if ca == "" {
		return transport, nil
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM([]byte(ca)) {
		return nil, cloud.Invalidf(`the Secret's key "cacert" holds no PEM certificate: put the cloud's CA there`)
	}
	own, plain := transport.(*http.Transport)
	if !plain {
		own, _ = cloud.NewTransport().(*http.Transport)
	}
	own = own.Clone()
	own.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	return own, nil
}
