#!/usr/bin/env bash
# Usage: isolate.sh COMMAND...
#
# Runs a command on what looks like a host of its own: no route out, none of this machine's sockets, and none of
# its libvirt's state. Whatever the command starts ends with it.
set -euo pipefail

if (($$ != 1)); then
  exec unshare --net --mount --pid --fork --kill-child --mount-proc "$0" "$@"
fi

ip link set lo up
mount -t sysfs sysfs /sys
for folder in /run /etc/libvirt /var/{lib,log,cache}/libvirt; do
  mkdir -p "$folder"
  mount -t tmpfs -o mode=0755 tmpfs "$folder"
done
mkdir /run/sshd

# Guests are emulated unless asked otherwise. Inside a virtual machine, KVM can be there and yet never boot one.
if [[ -e /dev/kvm && -z ${KVM-} ]]; then mount --bind /dev/null /dev/kvm; fi

# The lab's host has accounts of its own: the daemons' users, and a root that can log in by key alone.
cp /etc/passwd /etc/group /run/
echo 'root:*:::::::' >/run/shadow
for user in libvirt-qemu:64055 sshd:64056; do
  grep -q "^${user%:*}:" /run/passwd || echo "${user%:*}:x:${user#*:}:${user#*:}::/nonexistent:/usr/sbin/nologin" >>/run/passwd
  grep -q "^${user%:*}:" /run/group || echo "${user%:*}:x:${user#*:}:" >>/run/group
done
for file in passwd group shadow; do mount --bind "/run/$file" "/etc/$file"; done

# No exec: as process 1, this shell reaps the guests, and libvirt waits for that.
"$@" &
wait $!
