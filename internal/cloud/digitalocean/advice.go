package digitalocean

import v1 "drover.dev/drover/api/v1"

func (*driver) Warnings(blueprint v1.Blueprint) []string {
	if block := blueprint.Instance.DigitalOcean; block != nil && len(block.SSHKeys) > 0 {
		return nil
	}
	return []string{"instance.digitalocean.sshKeys: without a key of the account's, DigitalOcean mails an expired root password for each droplet, " +
		"which breaks sudo and some installs, and it refuses custom and GPU images; name one from: doctl compute ssh-key list"}
}
