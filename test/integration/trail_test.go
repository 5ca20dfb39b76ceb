package integration

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/test/lab"
)

func TestEachBrokenStageShowsOnClusterAndPool(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		// before breaks the pool as it is made, and after once its Machine is Ready.
		before func(*world, *v1.MachineDeployment)
		after  func(w *world, machine string)
		words  []string
	}{
		"account": {
			before: func(_ *world, p *v1.MachineDeployment) { p.Spec.Template.Spec.AccountName = "misspelt" },
			words:  []string{v1.ReasonAccountNotFound, "CloudAccount misspelt"},
		},
		"credentials": {
			after: func(w *world, _ string) {
				w.delete(&corev1.Secret{ObjectMeta: w.meta(accountName)})
				w.setToken("a-revoked-token")
			},
			words: []string{v1.ReasonUnauthorized, "Invalid API token"},
		},
		"bootstrap": {
			before: func(_ *world, p *v1.MachineDeployment) {
				p.Spec.Template.Spec.Bootstrap = &v1.Bootstrap{UserData: &v1.UserDataBootstrap{SecretRef: v1.SecretRef{Name: "absent"}}}
			},
			words: []string{v1.ReasonSecretNotFound, "bootstrap.userData.secretRef"},
		},
		"create": {
			before: func(_ *world, p *v1.MachineDeployment) {
				p.Spec.Template.Spec.Instance.Types = []string{"no-such-plan"}
			},
			words: []string{v1.ReasonInvalidConfiguration, "Invalid plan"},
		},
		"boot": {
			before: func(w *world, _ *v1.MachineDeployment) {
				w.cloud.Set(func(d *simcore.Dials) { d.BootTime = time.Hour })
			},
			words: []string{v1.ReasonInstanceStarting, "the instance is starting"},
		},
		"join": {
			before: func(_ *world, p *v1.MachineDeployment) { withImage(lab.BrokenImage)(p) },
			words:  []string{v1.ReasonNodeNotJoined, "token is published, but no Node has registered"},
		},
		"node": {
			after: func(w *world, machine string) { w.afflict(notReady, machine) },
			words: []string{v1.ReasonNodeNotReady, "container runtime is down", "will be rebooted"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			if test.before != nil {
				w.start()
				w.createBase()
				w.createPool(1, func(pool *v1.MachineDeployment) { test.before(w, pool) })
			} else {
				w.up(1)
				test.after(w, w.machineNames()[0])
			}
			w.await("the cause to reach the cluster", func() bool {
				cause := get[v1.WorkloadCluster](w, clusterName).Status.Cause
				return !slices.ContainsFunc(test.words, func(word string) bool { return !strings.Contains(cause, word) })
			})
			for kind, next := range map[string]string{"dwc": "MachineDeployment " + poolName, "dmd": "Machine " + w.machineNames()[0]} {
				table := w.kubectl("", "get", kind)
				for _, word := range append(test.words, next, w.machineNames()[0]) {
					if !strings.Contains(table, word) {
						t.Errorf("kubectl get %s lacks %q:\n%s", kind, word, table)
					}
				}
			}
			w.awaitOutput("why dwc/"+clusterName, test.words[0], "Machine "+w.machineNames()[0], "What you can do")
		})
	}
}
