package hetzner

import v1 "drover.dev/drover/api/v1"

func (*driver) Warnings(blueprint v1.Blueprint) []string {
	if block := blueprint.Instance.Hetzner; block != nil && len(block.SSHKeyIDs) > 0 {
		return nil
	}
	return []string{"instance.hetzner.sshKeyIDs: without a key of the project's, Hetzner mails an expired root password for each server, " +
		"which breaks sudo and some installs; name one from: hcloud ssh-key list"}
}
