package bootstrap

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// registryFiles returns containerd's hosts.toml for each registry that has mirrors, and the mirrors' credentials.
func (j join) registryFiles() ([]file, error) {
	if len(j.RegistryMirrors) == 0 {
		return nil, nil
	}
	hosts, logins := map[string]string{}, map[string]login{}
	for i, mirror := range j.RegistryMirrors {
		field := fmt.Sprintf("bootstrap.kubeadm.registryMirrors[%d]", i)
		address, err := url.Parse(strings.TrimRight(string(mirror.URL), "/"))
		if err != nil {
			return nil, fmt.Errorf("%s.url: %w", field, err)
		}
		folder, table := strings.Replace(mirror.Registry, "*", "_default", 1), fmt.Sprintf("[host.%q]\n", address)
		if strings.Contains(hosts[folder], table) {
			return nil, fmt.Errorf("%s: it repeats an earlier mirror; remove it", field)
		}
		hosts[folder] += fmt.Sprintf("%scapabilities = [\"pull\", \"resolve\"]\noverride_path = %t\n", table, strings.HasPrefix(address.Path+"/", "/v2/"))
		if mirror.SecretRef == nil {
			continue
		}
		found, err := j.login(field+".secretRef", *mirror.SecretRef)
		if err != nil {
			return nil, err
		}
		if earlier, has := logins[address.Host]; has && earlier != found && !j.dryRun {
			return nil, fmt.Errorf("%s.secretRef: containerd keeps one login for each host, and %s has another; name the same Secret", field, address.Host)
		}
		logins[address.Host] = found
	}
	// The script names the plugin, which differs between containerd's versions. Unlike a header in hosts.toml,
	// a login here also serves a mirror that hands out tokens.
	credentials := "\n"
	for _, host := range slices.Sorted(maps.Keys(logins)) {
		credentials += fmt.Sprintf("[PLUGIN.registry.configs.%q.auth]\nusername = %s\npassword = %s\n", host, strconv.Quote(logins[host].username), strconv.Quote(logins[host].password))
	}
	files := []file{mirrorsPart, {directory + "/registries.toml", "0600", credentials}}
	for _, folder := range slices.Sorted(maps.Keys(hosts)) {
		files = append(files, file{"/etc/containerd/certs.d/" + folder + "/hosts.toml", "0644", hosts[folder]})
	}
	return files, nil
}
