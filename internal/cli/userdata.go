package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cli/preview"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/revision"
	"drover.dev/drover/internal/runtime/kube"
)

// sayUserData says where going back to a revision does not bring its user data back, as no Secret is part of one.
func (c *cluster) sayUserData(command *cobra.Command, pool v1.Pool, to preview.Revision) {
	if len(to.Template.Bootstrap.Secrets()) == 0 {
		return
	}
	changes, err := c.userDataChanges(command.Context(), pool, to.Set)
	if err != nil {
		changes = []string{fmt.Sprintf("cannot tell whether Secret %s has changed since revision %d (%v); new servers get what it holds now",
			strings.Join(to.Template.Bootstrap.Secrets(), " or "), to.Number, err)}
	}
	for _, change := range changes {
		sayf(command, "Warning: %s", change)
	}
}

func (c *cluster) userDataChanges(ctx context.Context, pool v1.Pool, setName string) ([]string, error) {
	set := &v1.MachineSet{}
	if err := c.Get(ctx, model.Sibling(pool, setName), set); err != nil {
		return nil, err
	}
	cluster := &v1.WorkloadCluster{ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: set.Spec.ClusterName}}
	secrets, key, err := kube.ReadBootstrap(ctx, c.findSecret, cluster, set.Spec.Template.Spec.Bootstrap)
	return revision.UserDataChanges(set, secrets, key), err
}
