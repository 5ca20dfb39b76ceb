#!/bin/bash
# Written by Drover.
# shellcheck disable=SC1091,SC2154
set -euo pipefail
. /etc/drover/settings
if [[ -f /etc/drover/proxy.env ]]; then
  set -a
  . /etc/drover/proxy.env
  set +a
fi

has() { command -v "$1" >/dev/null; }

# The join token lasts a day at most.
retry() {
  until "$@"; do
    ((SECONDS < 86400)) || return 1
    echo "drover: $1 failed; trying again" >&2
    sleep 10
  done
}

run_commands() {
  for file in /etc/drover/"$1"/*; do
    [[ ! -f $file ]] || bash -e "$file" || { echo "drover: $file failed" >&2; exit 1; }
  done
}

apt_install() {
  # One source that is down need not stop the install.
  apt-get update -q || true
  DEBIAN_FRONTEND=noninteractive apt-get install -qy -o Dpkg::Options::=--force-confold "$@"
}

apt_containerd() { retry apt_install containerd; }

apt_kubernetes() {
  has curl || retry apt_install ca-certificates curl
  mkdir -p /etc/apt/keyrings
  retry curl -fsSL -m 60 -o /etc/apt/keyrings/kubernetes.asc "$kubernetes_packages/deb/Release.key"
  echo "deb [signed-by=/etc/apt/keyrings/kubernetes.asc] $kubernetes_packages/deb/ /" >/etc/apt/sources.list.d/kubernetes.list
  retry apt_install --allow-downgrades --allow-change-held-packages "kubelet=$version-*" "kubeadm=$version-*"
  apt-mark hold kubelet kubeadm
}

# Disabled, so that a system update leaves its packages alone.
dnf_repository() {
  printf '[%s]\nname=%s\nbaseurl=%s\ngpgkey=%s\ngpgcheck=1\nenabled=0\n' "$1" "$1" "$2" "$3" >"/etc/yum.repos.d/$1.repo"
}

dnf_containerd() {
  # Fedora and Amazon Linux have their own.
  dnf install -y containerd && return
  dnf_repository drover-containerd "$containerd_packages/\$releasever/\$basearch/stable" "$containerd_packages/gpg"
  dnf install -y --enablerepo=drover-containerd containerd.io
}

dnf_kubernetes() {
  dnf_repository drover-kubernetes "$kubernetes_packages/rpm/" "$kubernetes_packages/rpm/repodata/repomd.xml.key"
  dnf install -y --enablerepo=drover-kubernetes "kubelet-$version" "kubeadm-$version"
}

packages() {
  if has apt-get; then
    "apt_$1"
  elif has dnf; then
    retry "dnf_$1"
  else
    echo "drover: the image has neither apt-get nor dnf to install $1 with" >&2
    exit 1
  fi
}

join() {
  env -u http_proxy -u https_proxy -u HTTP_PROXY -u HTTPS_PROXY kubeadm join --config /etc/drover/kubeadm.yaml && return
  # A failed join leaves files that would fail the next one, and a reset takes the user's files too.
  kubeadm reset -f
  cp -a /etc/drover/kept/kubernetes /etc/
  cp -a /etc/drover/kept/kubelet /var/lib/
  return 1
}

run_commands pre-join

swapoff -a
[[ ! -f /etc/fstab ]] || sed -i -E 's/^[^#].*\sswap\s/#&/' /etc/fstab
mkdir -p /etc/modules-load.d /etc/sysctl.d /etc/containerd /etc/kubernetes /var/lib/kubelet /etc/drover/kept
printf 'overlay\nbr_netfilter\n' >/etc/modules-load.d/drover.conf
modprobe -a overlay br_netfilter || echo "drover: a kernel module is missing; some network plugins need it" >&2
printf 'net.ipv4.ip_forward = 1\nnet.bridge.bridge-nf-call-iptables = 1\n' >/etc/sysctl.d/90-drover.conf
sysctl -q -e -p /etc/sysctl.d/90-drover.conf

# A configuration from the image or the user stays, unless it turns Kubernetes' plugin off, as Docker's does.
config=/etc/containerd/config.toml
if [[ -s $config ]] && ! grep -q '^disabled_plugins.*"cri"' $config; then
  cp $config /etc/drover/kept/containerd.toml
fi
has containerd || packages containerd
# Some versions leave SystemdCgroup out of their defaults.
[[ -f /etc/drover/kept/containerd.toml ]] ||
  containerd config default | sed '/SystemdCgroup/d; /runtimes.runc.options]/a SystemdCgroup = true' >/etc/drover/kept/containerd.toml
cp /etc/drover/kept/containerd.toml $config

if ! has kubeadm || ! has kubelet || [[ "$(kubelet --version)-" != "Kubernetes v$version"[-+]* ]]; then
  packages kubernetes
fi
systemctl daemon-reload
systemctl enable containerd kubelet
systemctl restart containerd

cp -a /etc/kubernetes /var/lib/kubelet /etc/drover/kept/
retry join
rm -r /etc/drover/kubeadm.yaml /etc/drover/kept
run_commands post-join
echo "drover: joined"
