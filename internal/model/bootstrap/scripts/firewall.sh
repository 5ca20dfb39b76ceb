# Applies /etc/drover/firewall, whose lines are a range and perhaps ports and a protocol.
# shellcheck shell=bash

open_firewall() {
  step hostFirewall
  local range ports protocol family
  if has ufw; then
    while read -r range ports protocol; do
      ufw allow from "$range" ${ports:+to any port "${ports/-/:}" proto "$protocol"}
    done </etc/drover/firewall
    ufw default allow routed
  fi
  if has firewall-cmd && firewall-cmd --state; then
    while read -r range ports protocol; do
      [[ $range == *:* ]] && family=ipv6 || family=ipv4
      firewall-cmd --permanent --add-rich-rule "rule family=$family source address=$range${ports:+ port port=$ports protocol=$protocol} accept"
    done </etc/drover/firewall
    firewall-cmd --permanent --new-policy drover-forward || true
    firewall-cmd --permanent --policy drover-forward --set-target ACCEPT
    firewall-cmd --permanent --policy drover-forward --add-ingress-zone ANY
    firewall-cmd --permanent --policy drover-forward --add-egress-zone ANY
    firewall-cmd --reload
  fi
}
