import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { promisify } from 'node:util';
import { ensureProgram } from '../../scripts/programs.js';
import { findFreePort } from './free-port.ts';
import { type Program, startProgram } from './program.ts';

const ERLANG_FLAGS = '+S 2:2 +sbwt none +sbwtdcpu none +sbwtdio none -kernel inet_dist_use_interface {127,0,0,1}';

export type RabbitMq = Awaited<ReturnType<typeof startRabbitMq>>;

interface Options {
  /** More lines for rabbitmq.conf. */
  config?: string[];
  /** The nodes of one cluster have different names, and share the rest. The first one runs the port mapper. */
  member?: { index: number; secret: string; epmdPort: number };
}

/** A dedicated RabbitMQ on loopback. It boots slowly: a test that does not stop it should use `createVhost`. */
export async function startRabbitMq({ config: extraConfig = [], member }: Options = {}) {
  const bin = ensureProgram('rabbitmq');
  const directory = mkdtempSync(join(tmpdir(), 'linkcard-rabbitmq-'));
  const [port, erlangPort, epmdPort] = [
    await findFreePort(),
    await findFreePort(),
    member?.epmdPort ?? (await findFreePort()),
  ];
  const [password, cookie] = [member?.secret ?? randomUUID(), member?.secret ?? randomUUID()];
  const config = [
    `listeners.tcp.1 = 127.0.0.1:${port}`,
    'default_user = linkcard',
    `default_pass = ${password}`,
    'log.console = true',
    'log.file = false',
    ...extraConfig,
  ];
  writeFileSync(join(directory, 'rabbitmq.conf'), config.join('\n') + '\n');
  writeFileSync(join(directory, '.erlang.cookie'), cookie, { mode: 0o600 });
  const env = {
    PATH: bin + delimiter + process.env.PATH,
    HOME: directory,
    LANG: 'C.UTF-8',
    ERL_AFLAGS: ERLANG_FLAGS,
    ERL_CRASH_DUMP_SECONDS: '0',
    ERL_EPMD_ADDRESS: '127.0.0.1',
    ERL_EPMD_PORT: String(epmdPort),
    // Makes the start script become the server, so that signals and `pid` are the server's own.
    RABBITMQ_ALLOW_INPUT: 'true',
    RABBITMQ_SERVER_START_ARGS: '-noinput',
    // By default, every server binds its busiest scheduler to the first core.
    RABBITMQ_SCHEDULER_BIND_TYPE: 'u',
    RABBITMQ_NODENAME: `linkcard${member?.index ?? ''}@localhost`,
    RABBITMQ_DIST_PORT: String(erlangPort),
    RABBITMQ_CONFIG_FILE: join(directory, 'rabbitmq.conf'),
    RABBITMQ_ENABLED_PLUGINS_FILE: join(directory, 'no-plugins'),
    RABBITMQ_MNESIA_BASE: join(directory, 'data'),
    RABBITMQ_LOG_BASE: directory,
  };
  // Erlang would otherwise start a port mapper that stays behind.
  const epmd = member?.index ? undefined : startProgram(join(bin, 'epmd'), [], { env });
  const url = `amqp://linkcard:${password}@127.0.0.1:${port}`;
  let server: Program;

  async function start() {
    server = startProgram(join(bin, 'rabbitmq-server'), [], { env });
    await server.waitUntil('taking connections', () => server.output().includes('Server startup complete'));
  }

  /** Runs Erlang expressions in the server, at a hundredth of the cost of `rabbitmqctl`. */
  async function evaluate(expressions: string) {
    const args = ['-address', `127.0.0.1:${erlangPort}`, '-c', cookie, '-R', '-e'];
    const call = promisify(execFile)(join(bin, '../lib/erlang/bin/erl_call'), args, { env });
    call.child.stdin!.end(`${expressions}, done.\n`);
    const { stdout } = await call;
    if (!stdout.includes('{ok, done}')) throw new Error(`RabbitMQ responded with ${stdout}`);
  }

  await start();
  return {
    url,
    port,
    get pid() {
      return server.pid;
    },
    /** Starts it again, on the same port. */
    start,
    /** Keeps the data. */
    stop: (signal?: NodeJS.Signals) => server.stop(signal),
    /** Kills it and deletes its data. */
    async wipe() {
      await server.stop('SIGKILL');
      rmSync(join(directory, 'data'), { recursive: true, force: true, maxRetries: 3 });
    },
    /** Returns the URL of a new, empty virtual host. */
    async addVhost() {
      const name = randomUUID();
      await evaluate(`V = <<"${name}">>, All = <<".*">>, ok = rabbit_vhost:add(V, <<"tests">>),
        ok = rabbit_auth_backend_internal:set_permissions(<<"linkcard">>, V, All, All, All, <<"tests">>)`);
      return `${url}/${name}`;
    },
    /** While the alarm is on, the server blocks every connection that publishes. */
    setMemoryAlarm: (on: boolean) => evaluate(`vm_memory_monitor:set_vm_memory_high_watermark(${on ? '0.0' : '0.6'})`),
    async close() {
      await Promise.all([server.stop('SIGKILL'), epmd?.stop('SIGKILL')]);
      rmSync(directory, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}

/** Three nodes that form one cluster. Each also accepts TLS, on its `tlsPort`. */
export async function startRabbitMqCluster(certificate: { file: string; keyFile: string }) {
  const shared = { secret: randomUUID(), epmdPort: await findFreePort() };
  const indexes = [0, 1, 2];
  const discovery = [
    'cluster_formation.peer_discovery_backend = classic_config',
    ...indexes.map((index) => `cluster_formation.classic_config.nodes.${index} = linkcard${index}@localhost`),
  ];
  return Promise.all(
    indexes.map(async (index) => {
      const tlsPort = await findFreePort();
      const tls = [
        `listeners.ssl.1 = 127.0.0.1:${tlsPort}`,
        `ssl_options.certfile = ${certificate.file}`,
        `ssl_options.keyfile = ${certificate.keyFile}`,
        'ssl_options.verify = verify_none',
      ];
      const node = await startRabbitMq({ config: [...discovery, ...tls], member: { index, ...shared } });
      const tlsUrl = node.url.replace('amqp:', 'amqps:').replace(/\d+$/, String(tlsPort));
      return Object.assign(node, { tlsPort, tlsUrl });
    }),
  );
}
