# Installs on Flatcar, whose /usr is read-only and takes system extensions.
# shellcheck shell=bash disable=SC2154

as_packaged() { false; }
install_modules() { fail "the kernel lacks overlay or br_netfilter"; }
install_containerd() { fail "the image has no containerd"; }

install_kubernetes() {
  local image
  image=kubernetes-v$version-$(uname -m | sed 's/x86_64/x86-64/; s/aarch64/arm64/').raw
  mkdir -p /etc/extensions /var/lib/drover
  retry fetch "$kubernetes_packages/$image" "/var/lib/drover/$image"
  ln -sf "/var/lib/drover/$image" /etc/extensions/kubernetes.raw
  systemctl restart systemd-sysext
}
