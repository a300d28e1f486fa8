import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { MIB, version } from '#config';
import { readRenderSettings } from '#rendering';
import { readTemplateSettings } from '#templates';
import { chart, helm, parseManifests, getPodTemplate, production, render, template } from './render.ts';

describe('the default release', () => {
  let release: Awaited<ReturnType<typeof render>>;
  const running = () => [...release.all('Deployment'), ...release.all('StatefulSet')];
  beforeAll(async () => void (release = await render()), 600_000);

  test("has the package's version", () => {
    expect(parse(readFileSync(`${chart}/Chart.yaml`, 'utf8'))).toMatchObject({ version, appVersion: version });
  });

  test('renders the same twice, and holds no Secret', async () => {
    const [one, other] = await Promise.all([template(), template()]);
    expect(one).toBe(other);
    expect(release.all('Secret')).toEqual([]);
  });

  test("leaves half of 2 CPUs and 4 GiB to Kubernetes' own pods", () => {
    const requests = running().map((object) => getPodTemplate(object).spec.containers[0].resources.requests);
    const sum = (name: string, unit: string) =>
      requests.reduce((total, request) => total + Number(request[name].replace(unit, '')), 0);
    expect(sum('cpu', 'm')).toBeLessThanOrEqual(1000);
    expect(sum('memory', 'Mi')).toBeLessThanOrEqual(2048);
  });

  test('gives every container a pinned image, a memory limit and a read-only root', () => {
    const containers = release.objects.flatMap((object) => getPodTemplate(object)?.spec.containers ?? []);
    expect(containers.length).toBeGreaterThanOrEqual(8);
    for (const container of containers) {
      expect(container).toMatchObject({
        image: expect.stringMatching(/:\d+\.\d+/),
        resources: { limits: { memory: expect.any(String) } },
        securityContext: { readOnlyRootFilesystem: true },
      });
    }
  });

  test.each(['fetcher', 'renderer'])('gives the %s no credential but that of the broker', (component) => {
    const secrets = Object.values(release.env(component)).flatMap((value) => value.key ?? []);
    expect(secrets).toEqual(['rabbitmq-password']);
    expect(release.one('Deployment', component).spec.template.spec.automountServiceAccountToken).toBe(false);
  });

  test("leaves the workers' replicas to the operator, unless autoscaling is off", async () => {
    const manual = await render('--set=autoscaling.enabled=false,fetcher.replicas=3');
    expect(release.one('Deployment', 'fetcher').spec).not.toHaveProperty('replicas');
    expect(release.one('Deployment', 'renderer').spec).not.toHaveProperty('replicas');
    expect(manual.one('Deployment', 'fetcher').spec.replicas).toBe(3);
  });

  test('restarts no dependency for a new version of the chart', () => {
    expect(JSON.stringify(release.all('StatefulSet').map(getPodTemplate))).not.toContain(version);
  });
});

test.each([
  ['default', []],
  ['production', [production]],
])('helm lint passes with the %s values', async (_, args) => {
  expect(await helm('lint', '--strict', chart, ...args)).toContain('0 chart(s) failed');
});

test("passes settings verbatim, with a service's own taking precedence", async () => {
  const settings = { LINKCARD_BYTES: 10485760, LINKCARD_FLAG: true, LINKCARD_TEXT: 'a: "b"\n$(API_KEY)' };
  const { env } = await render(
    `--set-json=settings=${JSON.stringify(settings)}`,
    '--set=fetcher.settings.LINKCARD_FLAG=false',
  );
  expect(env('web')).toMatchObject({
    LINKCARD_BYTES: '10485760',
    LINKCARD_FLAG: 'true',
    LINKCARD_TEXT: 'a: "b"\n$$(API_KEY)',
  });
  expect(env('fetcher').LINKCARD_FLAG).toBe('false');
});

test('gives the operator its own volumes and HOST', async () => {
  const { one, env } = await render(
    '--set-json=operator={"extraVolumes":[{"name":"ca","secret":{"secretName":"ca"}}],"extraVolumeMounts":[{"name":"ca","mountPath":"/ca"}],"settings":{"HOST":"::"}}',
  );
  const { volumes, containers } = one('Deployment', 'operator').spec.template.spec;
  expect([volumes.at(-1).name, containers[0].volumeMounts.at(-1).mountPath]).toEqual(['ca', '/ca']);
  expect(env('operator').HOST).toBe('::');
});

test('sets the grace period above the drain time', async () => {
  const { one, env } = await render('--set=drainSeconds=100,web.shutdownDelaySeconds=20');
  expect(env('web')).toMatchObject({ LINKCARD_DRAIN_SECONDS: '100', LINKCARD_SHUTDOWN_DELAY_SECONDS: '20' });
  expect(one('Deployment', 'web').spec.template.spec.terminationGracePeriodSeconds).toBeGreaterThan(120);
});

test.each([
  ['postgres:18.3-trixie', 18],
  ['postgres:17', 18],
  ['postgres:9.6-alpine', 18],
  ['registry.example.com:5000/postgres', 18],
  [`postgres:16.4@sha256:${'2'.repeat(64)}`, 18],
  ['postgres:19.1', 19],
])('keeps the data of %s on the claim, in the directory of version %i', async (image, major) => {
  const { one } = await render(`--set-literal=postgresql.image=${image}`);
  const { env, volumeMounts } = getPodTemplate(one('StatefulSet', 'postgresql')).spec.containers[0];
  expect(volumeMounts).toContainEqual({ name: 'data', mountPath: '/var/lib/postgresql' });
  expect(env).toContainEqual({ name: 'PGDATA', value: `/var/lib/postgresql/${major}/docker` });
});

describe('external dependencies', () => {
  const url = 'postgresql://cards:p%40ss$(x)@db.example.com/cards';

  test('a URL goes into a Secret, replaces the pod, and restarts web when it changes', async () => {
    const [{ all, one, env }, other] = await Promise.all([
      render(`--set-literal=postgresql.external.url=${url}`),
      render(`--set-literal=postgresql.external.url=${url}2`),
    ]);
    expect(all('StatefulSet').map((set) => set.metadata.name)).toEqual(['linkcard-jaeger', 'linkcard-rabbitmq']);
    expect(env('web').LINKCARD_DATABASE_URL).toEqual({ name: 'linkcard-external', key: 'postgresql-url' });
    expect(atob(one('Secret', 'external').data['postgresql-url'])).toBe(url);
    expect(getPodTemplate(one('Deployment', 'web'))).not.toEqual(getPodTemplate(other.one('Deployment', 'web')));
  });

  test('the production values run no dependency and generate nothing', async () => {
    const { all, env, objects } = await render(production);
    expect([...all('StatefulSet'), ...all('Job')]).toEqual([]);
    expect(JSON.stringify(objects)).not.toContain('linkcard-generated');
    expect(env('web')).toMatchObject({
      LINKCARD_AMQP_URL: { name: 'linkcard-rabbitmq', key: 'url' },
      LINKCARD_API_KEYS: { name: 'linkcard-api-keys', key: 'api-keys' },
      LINKCARD_PUBLIC_URL: 'https://cards.example.com',
      OTEL_EXPORTER_OTLP_ENDPOINT: { name: 'linkcard-external', key: 'jaeger-url' },
    });
  });

  test('with no Jaeger, nothing is exported or linked', async () => {
    const { env } = await render('--set=jaeger.enabled=false');
    expect(Object.keys(env('web')).filter((name) => /OTEL|TRACE/.test(name))).toEqual([]);
  });
});

describe('host headers', () => {
  const hosts = { 'wiki.example.com': { clients: ['chat'], headers: { Authorization: 'Bearer $(a) "b"' } } };

  test('go into a Secret that only the fetcher reads, and restart it when they change', async () => {
    const [{ one, env, objects }, other] = await Promise.all([
      render(`--set-json=hostHeaders.hosts=${JSON.stringify(hosts)}`),
      render(`--set-json=hostHeaders.hosts=${JSON.stringify(hosts).replace('chat', 'mail')}`),
    ]);
    expect(JSON.parse(atob(one('Secret', 'host-headers').data['host-headers']))).toEqual(hosts);
    expect(env('fetcher').LINKCARD_HOST_HEADERS).toEqual({ name: 'linkcard-host-headers', key: 'host-headers' });
    expect(JSON.stringify(objects).match(/LINKCARD_HOST_HEADERS|Bearer \$\(a/g)).toEqual(['LINKCARD_HOST_HEADERS']);
    expect(one('Deployment', 'fetcher')).not.toEqual(other.one('Deployment', 'fetcher'));
  });

  test('can come from an existing Secret', async () => {
    const { all, env } = await render('--set=hostHeaders.existingSecret=wiki,hostHeaders.existingSecretKey=json');
    expect(env('fetcher').LINKCARD_HOST_HEADERS).toEqual({ name: 'wiki', key: 'json' });
    expect(all('Secret')).toEqual([]);
  });
});

function getMemoryLimitMib({ resources }: { resources: { limits: { memory: string } } }): number {
  const { memory } = resources.limits;
  return parseInt(memory) * (memory.endsWith('Gi') ? 1024 : 1);
}

test.each([
  ['renderer.replicas=1', '2', undefined],
  ['renderer.resources.limits.memory=1Gi', '2', String(128 * MIB)],
  ['renderer.resources.limits.memory=2816Mi', '2', String(256 * MIB)],
  ['renderer.resources.limits.memory=2816Mi,settings.LINKCARD_TEMPLATE_BYTES=536870912', '2', String(512 * MIB)],
  ['renderer.resources.limits.memory=4223Mi', '2', undefined],
  ['renderer.resources.limits.memory=4429185024', '3', undefined],
  ['renderer.resources.limits.memory=5.5G', '4', undefined],
  ['renderer.resources.limits.memory=6Gi', undefined, undefined],
  ['renderer.resources.limits=null', undefined, undefined],
  ['settings.LINKCARD_TEMPLATE_BYTES=268435456', '3', String(256 * MIB)],
  ['settings.LINKCARD_DECODE_BYTES=134217728', '3', undefined],
  ['renderer.settings.LINKCARD_TEMPLATE_PROCESSES=5', '5', undefined],
])("with %s, the renderer's template processes have count %s and limit %s", async (value, ...expectedValues) => {
  const env = (await render(`--set=${value}`)).env('renderer');
  expect([env.LINKCARD_TEMPLATE_PROCESSES, env.LINKCARD_TEMPLATE_BYTES]).toEqual(expectedValues);
});

test.each([
  ['the default values', []],
  ['the production example', [production]],
  ['a limit of 2176Mi', ['--set=renderer.resources.limits.memory=2176Mi']],
])("with %s, two decoders and all template processes fit in the renderer's memory limit", async (_, args) => {
  const { container, env } = await render(...args);
  const { maxProcesses, maxBytes } = readTemplateSettings(env('renderer'));
  const { decodeBytes } = readRenderSettings(env('renderer'));
  const childBytes = 2 * decodeBytes + (2 * maxProcesses + 1) * maxBytes;
  expect(512 + childBytes / MIB).toBeLessThanOrEqual(getMemoryLimitMib(container('renderer')));
});

test.each([
  ['the default values', [], 512],
  ['the production example', [production], 1024],
])("with %s, the three processes that check uploads fit in web's memory limit", async (_, args, serviceMib) => {
  const { container, env } = await render(...args);
  const { maxBytes } = readTemplateSettings(env('web'));
  expect(serviceMib + (3 * maxBytes) / MIB).toBeLessThanOrEqual(getMemoryLimitMib(container('web')));
});

test("Jaeger does not trace itself, and its memory limits are below the container's", async () => {
  const { one } = await render();
  const { service, processors, extensions } = parse(one('ConfigMap', 'jaeger').data['config.yaml']);
  const { env, resources } = getPodTemplate(one('StatefulSet', 'jaeger')).spec.containers[0];
  expect(extensions.jaeger_query.enable_tracing).toBe(false);
  expect(resources.limits.memory).toBe('1536Mi');
  expect(env).toContainEqual({ name: 'GOMEMLIMIT', value: '1024MiB' });
  expect(service.pipelines.traces.processors).toEqual(['memory_limiter', 'batch']);
  expect(processors.memory_limiter).toMatchObject({ limit_mib: 1305, spike_limit_mib: 153 });
});

test('two long release names give short, different names', async () => {
  const names = await Promise.all(
    ['a', 'b'].map(async (last) => {
      const objects = parseManifests(await helm('template', 'x'.repeat(52) + last, chart));
      expect(Math.max(...objects.map((object) => object.metadata.name.length))).toBeLessThanOrEqual(63);
      return objects.find((object) => object.kind === 'StatefulSet').metadata.name;
    }),
  );
  expect(names[0]).not.toBe(names[1]);
});

test.each([
  ['web.replica=2', /additional properties 'replica' not allowed/],
  ['fetcher.replicas=many', /fetcher\/replicas.*want integer/],
  ['renderer.resources.limits.memory=1GB', /renderer\/resources\/limits\/memory/],
  ['settings.linkcard_language=de', /linkcard_language/],
  ['settings.LINKCARD_DATABASE_URL=postgresql://db', /LINKCARD_DATABASE_URL/],
  ['rabbitmq.external.url=http://broker', /rabbitmq\/external\/url/],
  ['rabbitmq.external.url=amqp://broker,rabbitmq.external.existingSecret=broker', /not both/],
  ['jaeger.external.url=https://collector.example.com', /Set networkPolicy.workerEgress/],
  ['autoscaling.fetcher.minReplicas=0', /Only the browser can scale to zero/],
  ['prometheusRule.enabled=true', /needs serviceMonitor.enabled/],
  ['fetcher.settings.LINKCARD_HOST_HEADERS=x', /LINKCARD_HOST_HEADERS/],
  ['hostHeaders.hosts.wiki.headers.A=b,hostHeaders.existingSecret=wiki', /not both/],
  ['ingress.enabled=true', /Set ingress.host/],
])('rejects %s', async (value, message) => {
  // The first line of the error repeats the command.
  const error = await template(`--set=${value}`).catch((error) => error.message.replace(/.*\n/, ''));
  expect(error).toMatch(/^Error: /);
  expect(error).toMatch(message);
});

test("web.autoscale gives web's replicas to the operator, and a drain that outlasts the longest wait", async () => {
  const [fixed, scaled] = await Promise.all([render('--set=web.replicas=3'), render('--set=web.autoscale=true')]);
  expect([fixed, scaled].map(({ one }) => one('Deployment', 'web').spec.replicas)).toEqual([3, undefined]);
  expect([fixed, scaled].map(({ one }) => one('WorkerScaler', 'web')?.spec.stage)).toEqual([undefined, 'web']);
  expect([fixed, scaled].map(({ env }) => env('web').LINKCARD_DRAIN_SECONDS)).toEqual(['25', '45']);
  expect(scaled.one('Deployment', 'web').spec.template.spec.terminationGracePeriodSeconds).toBe(60);
});

test('the browser is off by default, and has its own image and seccomp profile when enabled', async () => {
  const [plain, enabled, scaled] = await Promise.all([
    render(),
    render('--set=browser.enabled=true,browser.autoscale=false,image.tag=1.2'),
    render('--set=browser.enabled=true'),
  ]);
  expect(JSON.stringify(plain.objects)).not.toMatch(/browser|Localhost/);
  const getProfile = (name: string) =>
    enabled.one('Deployment', name).spec.template.spec.securityContext.seccompProfile;
  expect(getProfile('browser')).toEqual({ type: 'Localhost', localhostProfile: 'linkcard-browser.json' });
  expect(getProfile('fetcher')).toEqual({ type: 'RuntimeDefault' });
  expect(['browser', 'fetcher'].map((name) => enabled.container(name).image)).toEqual([
    'linkcard:1.2-browser',
    'linkcard:1.2',
  ]);
  expect(enabled.env('browser')).not.toHaveProperty('LINKCARD_DATABASE_URL');
  expect([enabled, scaled].map(({ one }) => one('Deployment', 'browser').spec.replicas)).toEqual([1, undefined]);
  expect([enabled, scaled].map(({ one }) => one('WorkerScaler', 'browser')?.spec.stage)).toEqual([undefined, 'browse']);
  expect(scaled.one('WorkerScaler', 'browser').spec.minReplicas).toBe(0);
  const startTimeouts = [plain, enabled, scaled].map(({ env }) => env('fetcher').LINKCARD_BROWSER_START_SECONDS);
  expect(startTimeouts).toEqual([undefined, undefined, '180']);
});
