import { execFileSync } from 'node:child_process';
import { X509Certificate } from 'node:crypto';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import tls from 'node:tls';
import { createTestFetcher, hang, page, redirect, send, site, status } from '../test/site.ts';

const directory = mkdtempSync(join(tmpdir(), 'linkcard-chain-'));
const defaultRoots = tls.getCACertificates();
const runOpenssl = (command: string) => execFileSync('openssl', command.split(' '), { cwd: directory, stdio: 'pipe' });

function issueCertificate(name: string, { issuer = '', issuerUrl = '', isCa = true, address = '127.0.0.1' } = {}) {
  runOpenssl(
    `req -x509 -nodes -days 1 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -pkeyopt ec_param_enc:named_curve -subj /CN=${name}` +
      ` -keyout ${name}.key -out ${name}.pem -addext basicConstraints=critical,CA:${isCa} -addext subjectAltName=IP:${address}` +
      (issuer && ` -CA ${issuer}.pem -CAkey ${issuer}.key`) +
      (issuerUrl && ` -addext authorityInfoAccess=caIssuers;URI:${issuerUrl}`),
  );
  const [key, cert] = ['key', 'pem'].map((extension) => readFileSync(join(directory, `${name}.${extension}`), 'utf8'));
  return { key, cert, der: new X509Certificate(cert).raw };
}

const root = issueCertificate('root');
const intermediate = issueCertificate('intermediate', { issuer: 'root' });
const sendFile = (body: string | Uint8Array) => send('application/pkix-cert', body);

beforeAll(() => tls.setDefaultCACertificates([root.cert]));
afterAll(() => {
  tls.setDefaultCACertificates(defaultRoots);
  rmSync(directory, { recursive: true });
});

async function serveLeaf(
  issuerHandler,
  { issuer = 'intermediate', address = '127.0.0.1', issuerHost = '127.0.0.1' } = {},
) {
  const authority = await site(
    { '/issuer': issuerHandler, '/moved': sendFile(intermediate.der) },
    { host: issuerHost },
  );
  const leaf = issueCertificate('leaf', { issuer, issuerUrl: authority.url('/issuer'), isCa: false, address });
  return { authority, server: await site({ '/': page('Secure') }, { tls: leaf }) };
}

test.each([
  ['DER', sendFile(intermediate.der)],
  ['PEM', sendFile(intermediate.cert)],
  ['PKCS #7', sendFile(runOpenssl('crl2pkcs7 -nocrl -certfile root.pem -certfile intermediate.pem -outform DER'))],
  ['a redirect', redirect('/moved')],
])('a missing intermediate is downloaded once, as %s', async (_, handler) => {
  const { authority, server } = await serveLeaf(handler);
  const { get } = createTestFetcher();
  for (let count = 0; count < 2; count++) expect((await get(server.url())).preview.title).toBe('Secure');
  expect(authority.paths().filter((path) => path === '/issuer')).toHaveLength(1);
});

test.each([false, true])('a chain with two intermediates is completed (first one sent: %s)', async (sendsFirst) => {
  const upper = await site({ '/': sendFile(intermediate.der) });
  const lower = issueCertificate('lower', { issuer: 'intermediate', issuerUrl: upper.url() });
  const authority = await site({ '/': sendsFirst ? status(404) : sendFile(lower.der) });
  const leaf = issueCertificate('leaf', { issuer: 'lower', issuerUrl: authority.url(), isCa: false });
  const server = await site(
    { '/': page('Secure') },
    { tls: { ...leaf, cert: leaf.cert + (sendsFirst ? lower.cert : '') } },
  );
  expect((await createTestFetcher().get(server.url())).preview.title).toBe('Secure');
});

test.each([
  ['a self-signed issuer', sendFile(issueCertificate('untrusted').der), { issuer: 'untrusted' }],
  [
    'an issuer that is not a CA',
    sendFile(issueCertificate('user', { issuer: 'root', isCa: false }).der),
    { issuer: 'user' },
  ],
  ['a leaf for another host', sendFile(intermediate.der), { address: '127.0.0.9' }],
  ['an issuer URL that responds 404', status(404), {}],
  ['an issuer file over the size limit', sendFile(Buffer.concat([intermediate.der], 100_000)), {}],
])('%s gives tls_failure, and no request is sent', async (_, handler, options) => {
  const { server } = await serveLeaf(handler, options);
  expect(await createTestFetcher().fail(server.url())).toMatchObject({ code: 'tls_failure' });
  expect(server.requests).toEqual([]);
});

test('the address guard applies to the issuer URL', async () => {
  const { authority, server } = await serveLeaf(sendFile(intermediate.der), { issuerHost: '127.0.0.2' });
  expect(await createTestFetcher().fail(server.url())).toMatchObject({ code: 'tls_failure' });
  expect(authority.connections()).toBe(0);
});

test("an issuer URL that never responds ends at the page's timeout", async () => {
  const { server } = await serveLeaf(hang);
  expect(await createTestFetcher({ PAGE_TIMEOUT_SECONDS: 0.3 }).fail(server.url())).toMatchObject({ code: 'timeout' });
});
