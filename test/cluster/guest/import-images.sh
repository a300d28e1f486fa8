#!/bin/bash
# Runs in the guest's root directory before it is packed. Unpacking here takes seconds, and under emulation minutes.
# The arguments are the names of the archives.
set -eu
export PATH=/usr/sbin:/usr/bin:/sbin:/bin

printf 'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]\n' >/tmp/containerd.toml
containerd --config /tmp/containerd.toml --log-level error &
printf '/images/%s.tar\n' "$@" | xargs --max-procs 2 --max-args 1 ctr --connect-timeout 2m --namespace k8s.io images import
# Containers run from the unpacked layers. Without the packed ones, the disk is half the size.
find_layers() { find /var/lib/containerd/io.containerd.content.v1.content/blobs -type f -size +1M "$@"; }
find_layers -printf 'sha256:%f\n' | xargs ctr --namespace k8s.io content delete >/dev/null
kill $!
wait
find_layers -delete
