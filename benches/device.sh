#!/bin/bash
# Runs device.toml against libiec61850 standing in for a relay. It must be in namespaces of its own.
# Usage: device.sh TRIPTIME PYTHON, in an empty folder
set -euo pipefail
here=$(dirname "$0")
test $$ = 1

mount -t tmpfs run /run
ip link set lo up
ip netns add relay
ip link add wire up type veth peer name eth0 netns relay
ip -n relay address add 198.18.0.50/24 dev eth0
ip -n relay link set eth0 up

"$1" certs lab tester >/dev/null
cp "$here/device.toml" .
cat >daemon.toml <<END
name = "tester"
listen = "127.0.0.1:7850"
credentials = "lab"
allow = { interfaces = ["wire"], groups = ["01-0C-CD-01-01-FE"], rate = 2000 }
END
exec 3< <("$1" daemon --config daemon.toml 2>/dev/null)
exec 4< <(sleep 600 | ip netns exec relay "$2" "$here/../tests/peers/relay.py" serve 198.18.0.50)
read -ru 3
read -ru 4
"$1" run device.toml --out out >/dev/null
