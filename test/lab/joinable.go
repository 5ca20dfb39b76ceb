package lab

import (
	_ "embed"
	"encoding/base64"
	"io"
	"strings"

	"k8s.io/client-go/rest"
)

//go:embed joinable.yaml
var joinable string

// writeJoinPrerequisites writes the objects that kubeadm init leaves for kubeadm join.
func writeJoinPrerequisites(out io.Writer, server *rest.Config) error {
	_, err := strings.NewReplacer(
		"$SERVER", server.Host, "$CA", base64.StdEncoding.EncodeToString(server.CAData), "$VERSION", KubernetesVersion,
	).WriteString(out, joinable)
	return err
}
