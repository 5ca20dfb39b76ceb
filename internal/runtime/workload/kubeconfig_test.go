package workload

import (
	"fmt"
	"strings"
	"testing"
)

func kubeconfig(cluster, user string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Config, contexts: [{name: a, context: {cluster: a, user: a}}],
clusters: [{name: a, cluster: {%s}}], users: [{name: a, user: {%s}}, {name: unused, user: {tokenFile: /missing}}]}`, cluster, user)
}

func TestKubeconfigs(t *testing.T) {
	const server, token = `server: "https://api.invalid"`, "token: hunter2"
	config, err := ParseKubeconfig(map[string][]byte{"value": []byte("---\n" + kubeconfig(server, token))})
	if err != nil || config.Host != "https://api.invalid" || config.BearerToken != "hunter2" {
		t.Errorf("a good one gave %v, %v", config, err)
	}
	for _, test := range []struct{ text, words string }{
		{"", "not a kubeconfig"},
		{"hunter2: [", "not a kubeconfig"},
		{kubeconfig(server, "exec: {command: /missing}"), "sets exec"},
		{kubeconfig(server, "auth-provider: {name: oidc}"), "sets auth-provider"},
		{kubeconfig(server, "tokenFile: /missing"), "sets tokenFile"},
		{kubeconfig(server, "client-certificate: /missing"), "sets client-certificate"},
		{kubeconfig(server, "client-key: /missing"), "sets client-key"},
		{kubeconfig(server+", certificate-authority: /missing", token), "sets certificate-authority"},
		{kubeconfig(`server: "http://api.invalid"`, token), "https"},
		{kubeconfig(`server: "https://a:hunter2@api.invalid"`, token), "without credentials"},
		{kubeconfig(server+`, proxy-url: "ftp://a:hunter2@proxy.invalid"`, token), "proxy-url"},
		{kubeconfig("", token), "incomplete"},
	} {
		_, err := ParseKubeconfig(map[string][]byte{"value": []byte("---\n" + test.text)})
		if err == nil || !strings.Contains(err.Error(), test.words) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want an error with %q and no secret", err, test.words)
		}
	}
}
