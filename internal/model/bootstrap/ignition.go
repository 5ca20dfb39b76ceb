package bootstrap

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strconv"

	ignition "github.com/coreos/ignition/v2/config/v3_3"
	"github.com/coreos/ignition/v2/config/v3_3/types"
)

// joinUnit runs at each boot until the join has removed its configuration.
const joinUnit = `[Unit]
Description=Join the cluster
Wants=network-online.target coreos-metadata.service
After=network-online.target coreos-metadata.service
ConditionPathExists=` + joinFile + `

[Service]
EnvironmentFile=-/run/metadata/flatcar
Environment=PATH=/opt/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin
ExecStart=` + joinProgram + `
StandardOutput=journal+console
StandardError=journal+console

[Install]
WantedBy=multi-user.target
`

// ignitionConfig writes the files and the unit that joins, for Flatcar.
func ignitionConfig(files []file, sshKeys []string) ([]byte, error) {
	config := types.Config{Ignition: types.Ignition{Version: types.MaxVersion.String()}}
	config.Systemd.Units = []types.Unit{
		{Name: "drover-join.service", Enabled: new(true), Contents: new(joinUnit)},
		// It would reboot the server after each update, without a drain.
		{Name: "locksmithd.service", Mask: new(true)},
	}
	if len(sshKeys) > 0 {
		core := types.PasswdUser{Name: "core"}
		for _, key := range slices.Compact(slices.Sorted(slices.Values(sshKeys))) {
			core.SSHAuthorizedKeys = append(core.SSHAuthorizedKeys, types.SSHAuthorizedKey(key))
		}
		config.Passwd.Users = []types.PasswdUser{core}
	}
	for _, file := range files {
		mode, err := strconv.ParseUint(file.permissions, 8, 12)
		if err != nil {
			return nil, fmt.Errorf("bootstrap.kubeadm.files: the permissions of %q: %w", file.path, err)
		}
		var contents types.Resource
		content := []byte(file.content)
		if packed := compress(content); len(packed) < len(content) {
			content, contents.Compression = packed, new("gzip")
		}
		contents.Source = new("data:;base64," + base64.StdEncoding.EncodeToString(content))
		config.Storage.Files = append(config.Storage.Files, types.File{
			Node:          types.Node{Path: path.Clean(file.path), Overwrite: new(true)},
			FileEmbedded1: types.FileEmbedded1{Mode: new(int(mode)), Contents: contents},
		})
	}
	data, err := json.Marshal(config)
	if err != nil {
		return nil, fmt.Errorf("bootstrap: writing the Ignition configuration: %w", err)
	}
	// A server that Ignition rejects stops in its initial ramdisk, where nobody can log in.
	if _, report, err := ignition.Parse(data); err != nil {
		return nil, fmt.Errorf("bootstrap.kubeadm: Ignition would refuse this: %s", report)
	}
	return data, nil
}
