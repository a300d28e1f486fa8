// Runs as process 1 of new network, pid and mount namespaces, so no packet and no process outlives or leaves them.
// Its arguments name the product's image archives.
// Starts the control plane and the guest, prints the kubeconfig's path, and stops when its input closes.
import { spawn } from 'node:child_process';
import { cpSync, globSync, mkdirSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ensureProgram, projectRoot } from '../../../scripts/programs.js';
import { run, SERVICE_NETWORK, startKubernetes, type Kubernetes } from '../../support/kubernetes.ts';
import { startProgram } from '../../support/program.ts';
import { pollUntil, runStep } from '../support/steps.ts';
import * as layout from './layout.ts';

const { archives, cache, consoleLog, guestRoot, HOST_ADDRESS, NODE_ADDRESS } = layout;
const bin = ensureProgram('kubernetes');
const SECCOMP_PROFILE = 'linkcard-browser.json';
const disk = join(cache, 'disk.img');

async function createNetwork() {
  const commands = [
    'link set lo up',
    'tuntap add tap0 mode tap',
    `address add ${HOST_ADDRESS}/24 dev tap0`,
    'link set tap0 up',
    `route add ${layout.POD_NETWORK} via ${NODE_ADDRESS}`,
  ];
  await run('ip', ['-batch', '-'], { input: commands.join('\n') });
}

async function importImages() {
  rmSync(join(guestRoot, 'var/lib/containerd'), { recursive: true, force: true });
  mkdirSync(join(guestRoot, 'images'), { recursive: true });
  cpSync(join(import.meta.dirname, 'import-images.sh'), join(guestRoot, 'import-images.sh'));
  const script = 'mount --bind "$1" "$2/images" && mount -t proc proc "$2/proc" && chroot "$2" /import-images.sh $3';
  const names = [...process.argv.slice(2), 'rabbitmq', 'postgresql', 'jaeger', 'pause'];
  await run('unshare', ['--mount', 'sh', '-c', script, 'sh', archives, guestRoot, names.join(' ')]);
}

async function packDisk(kubernetes: Kubernetes) {
  const programs = [join(bin, 'kubelet'), join(bin, 'kube-proxy'), join(ensureProgram('coredns'), 'coredns')];
  await run('cp', [...programs, join(import.meta.dirname, 'boot.sh'), join(guestRoot, 'usr/local/bin')]);
  mkdirSync(join(guestRoot, 'etc/kubernetes'), { recursive: true });
  const kubeconfig = await kubernetes.kubectl(['config', 'view', '--raw', '--flatten']);
  writeFileSync(join(guestRoot, 'etc/kubernetes/kubeconfig'), kubeconfig);
  cpSync(join(projectRoot, 'k8s', SECCOMP_PROFILE), join(guestRoot, 'var/lib/kubelet/seccomp', SECCOMP_PROFILE));
  rmSync(disk, { force: true });
  await run('mke2fs', ['-q', '-t', 'ext4', '-O', '^has_journal', '-d', guestRoot, disk, '12G']);
  rmSync(join(guestRoot, 'var/lib/containerd'), { recursive: true });
}

function startControllers({ kubeconfig, certificate, signingKey }: Kubernetes) {
  const common = [`--kubeconfig=${kubeconfig}`, '--leader-elect=false', '--secure-port=0'];
  const managerArgs = [
    `--root-ca-file=${certificate}`,
    `--service-account-private-key-file=${signingKey}`,
    // An emulated node under load can be late with its heartbeat.
    '--node-monitor-grace-period=10m',
  ];
  startProgram(join(bin, 'kube-controller-manager'), [...common, ...managerArgs]);
  startProgram(join(bin, 'kube-scheduler'), common);
}

function startGuest() {
  const { POD_NETWORK, IMPORT_PORT, PAUSE_IMAGE } = layout;
  const variables = { NODE_ADDRESS, HOST_ADDRESS, POD_NETWORK, SERVICE_NETWORK, IMPORT_PORT, PAUSE_IMAGE };
  const commandLine = [
    'root=/dev/vda rw console=ttyS0 quiet panic=-1 net.ifnames=0 init=/usr/local/bin/boot.sh',
    // These cost much under emulation. The timer check can also panic a kernel that is short of CPU.
    'mitigations=off apparmor=0 audit=0 init_on_alloc=0 no_timer_check nowatchdog tsc=reliable',
    'psi=0 hardened_usercopy=off randomize_kstack_offset=off cgroup.memory=nokmem',
    ...Object.entries(variables).map(([name, value]) => `${name}=${value}`),
  ];
  const args = [
    // The laptop that the chart's defaults must fit.
    ['-smp', '2', '-m', '4G'],
    ['-accel', 'tcg,thread=multi', '-cpu', 'max,la57=off'],
    ['-nodefaults', '-no-reboot', '-display', 'none', '-serial', 'stdio'],
    ['-kernel', globSync(`${guestRoot}/boot/vmlinuz-*`)[0], '-initrd', globSync(`${guestRoot}/boot/initrd.img-*`)[0]],
    ['-append', commandLine.join(' ')],
    ['-drive', `file=${disk},format=raw,if=virtio,cache=unsafe`],
    ['-netdev', 'tap,id=net,ifname=tap0,script=no,downscript=no', '-device', 'virtio-net-pci,netdev=net,romfile='],
    ['-device', 'virtio-rng-pci'],
  ];
  const log = openSync(consoleLog, 'w');
  spawn('qemu-system-x86_64', args.flat(), { stdio: ['ignore', log, log] }).on('exit', () => {
    console.error(`The guest ended:\n${readFileSync(consoleLog, 'utf8').slice(-4000)}`);
    process.exit(1);
  });
}

/** Empty directories owned by root, like a new cloud disk. Local volumes honor fsGroup, unlike hostPath. */
async function createVolumes({ kubectl }: Kubernetes) {
  const storageClass = {
    apiVersion: 'storage.k8s.io/v1',
    kind: 'StorageClass',
    metadata: { name: 'local', annotations: { 'storageclass.kubernetes.io/is-default-class': 'true' } },
    provisioner: 'kubernetes.io/no-provisioner',
  };
  const anyNode = { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'Exists' }] };
  const volumes = Array.from({ length: 12 }, (_, index) => ({
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: { name: `local-${index}` },
    spec: {
      storageClassName: 'local',
      capacity: { storage: '10Gi' },
      accessModes: ['ReadWriteOnce'],
      local: { path: `/var/lib/volumes/${index}` },
      nodeAffinity: { required: { nodeSelectorTerms: [anyNode] } },
    },
  }));
  const list = { apiVersion: 'v1', kind: 'List', items: [storageClass, ...volumes] };
  await kubectl(['create', '--filename=-'], JSON.stringify(list));
}

// The kernel ends every other process of the namespace when this one exits.
process.stdin.on('close', () => process.exit()).resume();
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit());
process.on('exit', () => rmSync(disk, { force: true }));

await createNetwork();
const [kubernetes] = await Promise.all([
  startKubernetes({ address: HOST_ADDRESS }),
  runStep('Importing the images', importImages),
]);
startControllers(kubernetes);
await Promise.all([runStep('Packing the disk', () => packDisk(kubernetes)), createVolumes(kubernetes)]);
startGuest();
const waitForNode = ['wait', 'node/guest', '--for=condition=Ready', '--timeout=30s'];
await runStep('Starting the node', () =>
  pollUntil(`the guest's node (see ${consoleLog})`, () => kubernetes.kubectl(waitForNode), 600_000),
);
console.log(kubernetes.kubeconfig);
