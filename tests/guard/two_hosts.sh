#!/bin/sh
# two_hosts.sh PYTHON LOG COMMAND...: under `unshare -rn`, runs the command as the host 192.0.2.1, beside a host
# 192.0.2.2 in a namespace of its own. Both listen on port 8080, and the other logs whatever reaches it.
set -eu
python=$1 log=$2
shift 2
listen='
import os, select, socket, sys
stream, datagrams = socket.create_server(("", 8080)), socket.socket(type=socket.SOCK_DGRAM)
datagrams.bind(("", 8080))
with open(sys.argv[1], "w", buffering=1) as log:
    while True:
        for ready in select.select([stream, datagrams], [], [])[0]:
            ready.accept()[0].close() if ready is stream else ready.recv(9)
            print("reached", file=log)
'
"$python" -c "$listen" "$log.own" &
own=$!
unshare -n "$python" -c "$listen" "$log" &
other=$!
trap 'kill $own $other' EXIT
until [ -e "$log" ] && [ -e "$log.own" ]; do sleep 0.02; done
ip link set lo up
ip link add here type veth peer name there netns $other
ip address add 192.0.2.1/24 dev here
ip link set here up
nsenter -t $other -n sh -c 'ip address add 192.0.2.2/24 dev there; ip link set there up'
"$@"
sleep 0.1
