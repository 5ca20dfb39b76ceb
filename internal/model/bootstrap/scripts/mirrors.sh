# Points containerd at the mirrors in its certs.d, and gives it their credentials.
# shellcheck shell=bash disable=SC2154

use_mirrors() {
  step registryMirrors
  local plugin=io.containerd.grpc.v1.cri full
  # A short configuration may lack the setting to change.
  full=$(containerd --config "$config" config dump)
  [[ $full != *io.containerd.cri.v1.images* ]] || plugin=io.containerd.cri.v1.images
  ! grep -q 'registry\.mirrors\.' <<<"$full" || fail "containerd's configuration has mirrors of its own, and cannot have both kinds"
  chmod 600 "$config"
  {
    sed -E "/^imports = /d; s#^(\s*config_path = )(''|\"\")#\1'/etc/containerd/certs.d'#" <<<"$full"
    sed "s/^\[PLUGIN/[plugins.\"$plugin\"/" /etc/drover/registries.toml
  } >"$config"
}
