package integration

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/simcore"
)

func TestAnOperatorEditsTagsInPlaceAndUndoesUserData(t *testing.T) {
	w := newWorld(t)
	secret := &corev1.Secret{ObjectMeta: w.meta("data"), StringData: map[string]string{"value": "#!/bin/sh\njoin --token ${DROVER_TOKEN}\n"}}
	w.create(secret)
	w.up(2, func(pool *v1.MachineDeployment) {
		pool.Spec.InstanceUpdates = v1.UpdateInPlace
		pool.Spec.Template.Spec.Bootstrap = &v1.Bootstrap{UserData: &v1.UserDataBootstrap{SecretRef: v1.SecretRef{Name: "data"}, Substitute: true}}
	})
	tagged := func() int {
		return len(slices.DeleteFunc(w.cloud.Live(), func(s simcore.Server) bool { return !slices.Contains(s.Tags, "cost-centre:42") }))
	}
	addTag := func() {
		w.editPool(func(pool *v1.MachineDeployment) { pool.Spec.Template.Spec.Instance.Tags = v1.Tags{"cost-centre": "42"} })
		w.operate("", "rollout status pool", 0)
		equal(w, "servers with the tag", tagged(), 2)
	}
	addTag()
	equal(w, "a warning while the Secret is the same", strings.Contains(w.operate("", "rollout undo pool", 0, "revision 1"), "Secret"), false)
	w.operate("", "rollout status pool", 0)
	equal(w, "servers with the tag after the undo", tagged(), 0)

	// The Secret changes while the revision that is to come back is still the current one.
	edit(w, "data", func(secret *corev1.Secret) { secret.Data["value"] = append(secret.Data["value"], "echo more\n"...) })
	w.nextListing()
	addTag()
	w.operate("", "rollout undo pool", 0, "Secret data has changed since revision 3")
	w.operate("", "rollout status pool", 0)

	server := w.cloud.Live()[0]
	w.cloud.Meddle(server.ID, func(s *simcore.Server) { s.Type = "vc2-1c-2gb" })
	w.nextListing()
	w.awaitOutput("why pool", v1.ReasonDrifted, server.Name, "to vc2-1c-2gb")
	equal(w, "servers ever", len(w.cloud.Created()), 2)
}
