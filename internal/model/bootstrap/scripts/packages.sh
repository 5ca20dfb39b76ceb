# Installs with apt or dnf.
# shellcheck shell=bash disable=SC1091,SC2154

# Debian's and Fedora's packaged configurations look for network plugins where none is installed.
as_packaged() {
  if has dpkg-query; then
    [[ $(dpkg-query -W -f '${Conffiles}' containerd containerd.io 2>/dev/null) == *"$1 $(md5sum <"$1" | sed 's/ .*//')"* ]]
  else
    has rpm && rpm -qf "$1" >/dev/null && [[ $(rpm -Vf "$1") != *"$1"* ]]
  fi
}

# The RHEL family has br_netfilter in this package since version 10. Without the version, it may be a newer kernel's.
install_modules() {
  if has dnf; then
    retry dnf install -y "kernel-modules-extra-$(uname -r)"
    modprobe -a overlay br_netfilter
  else
    echo "drover: a kernel module is missing; some network plugins need it" >&2
  fi
}

apt_install() {
  # One source that is down need not stop the install.
  apt-get update -q || true
  DEBIAN_FRONTEND=noninteractive apt-get install -qy -o Dpkg::Options::=--force-confold "$@"
}

# NAME KEY SOURCE PACKAGE=VERSION...
apt_pinned() {
  local name=$1 key=$2 source=$3
  shift 3
  has curl || retry apt_install ca-certificates curl
  mkdir -p /etc/apt/keyrings
  retry fetch "$key" "/etc/apt/keyrings/$name.asc"
  echo "deb [signed-by=/etc/apt/keyrings/$name.asc] $source" >"/etc/apt/sources.list.d/$name.list"
  retry apt_install --allow-downgrades --allow-change-held-packages "$@"
  apt-mark hold "${@%%=*}"
}

apt_containerd() {
  if [[ $containerd_version ]]; then
    . /etc/os-release
    apt_pinned containerd "$containerd_packages/$ID/gpg" "$containerd_packages/$ID $VERSION_CODENAME stable" "containerd.io=$containerd_pattern"
  else
    retry apt_install containerd
  fi
}

apt_kubernetes() {
  apt_pinned kubernetes "${kubernetes_key:-$kubernetes_packages/deb/Release.key}" "$kubernetes_packages/deb/ /" "kubelet=$version-*" "kubeadm=$version-*"
}

# Disabled, so that a system update leaves its packages alone.
dnf_repository() (
  ! private "$2" || umask 077
  exec >"/etc/yum.repos.d/$1.repo"
  printf '[%s]\nname=%s\nbaseurl=%s\ngpgkey=%s\ngpgcheck=1\nenabled=0\n' "$1" "$1" "$2" "$3"
  ! private "$2" || printf 'username=%s\npassword=%s\n' "$mirror_username" "$mirror_password"
)

dnf_containerd() {
  # Fedora and Amazon Linux have their own.
  dnf install -y "containerd${containerd_version:+-$containerd_pattern}" && return
  dnf_repository drover-containerd "$containerd_packages/centos/\$releasever/\$basearch/stable" "$containerd_packages/centos/gpg"
  dnf install -y --enablerepo=drover-containerd "containerd.io${containerd_version:+-$containerd_pattern}"
}

dnf_kubernetes() {
  dnf_repository drover-kubernetes "$kubernetes_packages/rpm/" "${kubernetes_key:-$kubernetes_packages/rpm/repodata/repomd.xml.key}"
  dnf install -y --enablerepo=drover-kubernetes "kubelet-$version" "kubeadm-$version"
}

packages() {
  if has apt-get; then
    "apt_$1"
  elif has dnf; then
    retry "dnf_$1"
  else
    fail "the image has neither apt-get nor dnf to install it with"
  fi
}

install_containerd() { packages containerd; }
install_kubernetes() { packages kubernetes; }
