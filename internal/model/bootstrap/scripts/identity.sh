# Gives the kubelet the flags that only the server itself can know.
# shellcheck shell=bash disable=SC2154,SC2059

add_flag() {
  sed -i "/ # $1\$/d" /etc/drover/kubeadm.yaml
  sed -i "s|^  kubeletExtraArgs:\$|&\n$(printf "$flag_format" "$1" "$2") # $1|" /etc/drover/kubeadm.yaml
}

# A private address that follows a public one on its interface is not the network's: DigitalOcean puts one there.
find_node_ip() {
  local range interface family address first
  while read -r _ interface family address _; do
    read -r _ _ _ first _ < <(ip -o -f "$family" addr show dev "$interface" scope global)
    if [[ ! $node_ip_private || ($address == "$first" && $interface != docker*) ]]; then
      add_flag node-ip "${address%/*}"
      return
    fi
  done < <(for range in $node_ip_ranges; do ip -o addr show scope global to "$range"; done | sort -sn)
  echo "the server has no address in $node_ip_ranges"
  return 1
}

identify() {
  if [[ $node_ip_ranges ]]; then
    step nodeIP
    # A network may be attached after the boot.
    retry find_node_ip
  fi
  # Flatcar's metadata agent sets the variable. Without an id, Drover sets the provider id a moment later.
  local id=${COREOS_EC2_INSTANCE_ID:-}
  [[ $id || ! -f /var/lib/cloud/data/instance-id ]] || id=$(</var/lib/cloud/data/instance-id)
  [[ ! $provider_id_prefix || ! $id =~ ^i-[0-9a-f]+$ ]] || add_flag provider-id "$provider_id_prefix$id"
}
