#!/bin/bash
# Written by Drover. Usage: join.sh KUBELET_VERSION
set -euo pipefail
version=$1
repository=https://pkgs.k8s.io/core:/stable:/v${version%.*}

retry() {
  for _ in {1..60}; do
    "$@" && return
    echo "drover: $1 failed; trying again" >&2
    sleep 10
  done
  return 1
}

run_commands() {
  for file in /etc/drover/"$1"/*; do
    [[ ! -f $file ]] || bash -e "$file"
  done
}

apt_install() {
  apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y "$@"
}

join() {
  kubeadm join --config /etc/drover/kubeadm.yaml && return
  # A failed join leaves files that would fail the next one.
  kubeadm reset -f
  return 1
}

run_commands pre-join
swapoff -a
printf 'overlay\nbr_netfilter\n' >/etc/modules-load.d/drover.conf
modprobe -a overlay br_netfilter
printf 'net.ipv4.ip_forward = 1\nnet.bridge.bridge-nf-call-iptables = 1\n' >/etc/sysctl.d/90-drover.conf
sysctl -q -p /etc/sysctl.d/90-drover.conf

if ! command -v containerd >/dev/null; then
  retry apt_install containerd
  mkdir -p /etc/containerd
  containerd config default | sed 's/SystemdCgroup = false/SystemdCgroup = true/' >/etc/containerd/config.toml
  systemctl restart containerd
fi
if ! command -v kubelet >/dev/null || ! command -v kubeadm >/dev/null; then
  retry apt_install ca-certificates curl
  mkdir -p /etc/apt/keyrings
  retry curl -fsSL -o /etc/apt/keyrings/kubernetes.asc "$repository/deb/Release.key"
  echo "deb [signed-by=/etc/apt/keyrings/kubernetes.asc] $repository/deb/ /" >/etc/apt/sources.list.d/kubernetes.list
  retry apt_install "kubelet=$version-*" "kubeadm=$version-*"
  apt-mark hold kubelet kubeadm
fi
systemctl enable --now containerd
systemctl enable kubelet

retry join
rm /etc/drover/kubeadm.yaml
run_commands post-join
