#!/bin/bash
# Process 1 of the guest. The kernel's command line sets NODE_ADDRESS, HOST_ADDRESS, POD_NETWORK, SERVICE_NETWORK,
# IMPORT_PORT and PAUSE_IMAGE.
set -eu
export PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

mount -t cgroup2 cgroup2 /sys/fs/cgroup
mountpoint -q /dev/pts || { mkdir -p /dev/pts && mount -t devpts devpts /dev/pts; }
mount --make-rshared /
modprobe -a virtio_net overlay br_netfilter veth nf_conntrack
# With fixed addresses, a new process can use the code that QEMU translated for an earlier one.
echo 0 >/proc/sys/kernel/randomize_va_space
# A context switch empties QEMU's address caches. Longer time slices and coarser timers make fewer of them.
mount -t debugfs debugfs /sys/kernel/debug
echo 100000000 >/sys/kernel/debug/sched/latency_ns
echo 20000000 >/sys/kernel/debug/sched/min_granularity_ns
echo 20000000 >/sys/kernel/debug/sched/wakeup_granularity_ns
echo 5000000 >/proc/$$/timerslack_ns
echo guest >/proc/sys/kernel/hostname
echo 1 >/proc/sys/net/ipv4/ip_forward
echo '127.0.0.1 localhost guest' >/etc/hosts
: >/etc/resolv.conf
ip link set lo up
ip address add "$NODE_ADDRESS/24" dev eth0
ip link set eth0 up
ip route add default via "$HOST_ADDRESS"

mkdir -p /etc/cni/net.d /var/lib/volumes/{0..11}
cat >/etc/cni/net.d/bridge.conflist <<END
{ "cniVersion": "1.0.0", "name": "pods", "plugins": [{
  "type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "hairpinMode": true,
  "ipam": { "type": "host-local", "subnet": "$POD_NETWORK" }
}] }
END
cat >/etc/containerd/config.toml <<END
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$PAUSE_IMAGE"
stats_collect_period = 600
cni.bin_dir = "/usr/lib/cni"
END
cat >/etc/kubernetes/Corefile <<END
. {
  kubernetes cluster.local {
    kubeconfig /etc/kubernetes/kubeconfig test
  }
}
END
cat >/etc/kubernetes/kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: { anonymous: { enabled: true }, webhook: { enabled: false } }
authorization: { mode: AlwaysAllow }
clusterDNS: [$NODE_ADDRESS]
clusterDomain: cluster.local
runtimeRequestTimeout: 10m
imageGCHighThresholdPercent: 100
evictionHard: {}
localStorageCapacityIsolation: false
volumeStatsAggPeriod: 1h
END

# Emulated, the daemons' polling would take most of the CPU. So they share one low weight against the pods, and Go
# neither spins on a second thread nor collects often.
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
mkdir /sys/fs/cgroup/daemons
echo 30 >/sys/fs/cgroup/daemons/cpu.weight
echo $$ >/sys/fs/cgroup/daemons/cgroup.procs
export GOMAXPROCS=1 GOGC=400

start() {
  "$@" 2>&1 | sed --unbuffered "s/^/$1: /" &
}

start containerd --log-level warn
start kube-proxy --kubeconfig /etc/kubernetes/kubeconfig --cluster-cidr "$POD_NETWORK" \
  --iptables-sync-period 10m --iptables-localhost-nodeports=false
start coredns -conf /etc/kubernetes/Corefile
# Lets a kept guest take a new image.
start busybox nc -ll -p "$IMPORT_PORT" -e ctr --namespace k8s.io images import -
until [ -S /run/containerd/containerd.sock ]; do sleep 1; done
start kubelet --config /etc/kubernetes/kubelet.yaml --kubeconfig /etc/kubernetes/kubeconfig \
  --node-ip "$NODE_ADDRESS" --housekeeping-interval 60s
wait
