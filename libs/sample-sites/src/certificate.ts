import { execFile } from 'node:child_process';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

/** The certificate is valid for 127.0.0.1 and for direct subdomains of this domain. */
export const TLS_DOMAIN = 'sample.test';

/** Creates a self-signed certificate with `openssl`, valid for one day. */
export async function createCertificate(domain = TLS_DOMAIN) {
  const directory = await mkdtemp(join(tmpdir(), 'linkcard-certificate-'));
  const [keyFile, file] = [join(directory, 'key.pem'), join(directory, 'certificate.pem')];
  const request = `req -x509 -nodes -days 1 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -pkeyopt ec_param_enc:named_curve -subj /CN=${domain} -addext subjectAltName=IP:127.0.0.1,DNS:*.${domain}`;
  const remove = () => rm(directory, { recursive: true, force: true });
  try {
    await promisify(execFile)('openssl', [...request.split(' '), '-keyout', keyFile, '-out', file]);
  } catch (error) {
    await remove();
    throw error;
  }
  return { key: await readFile(keyFile), cert: await readFile(file), file, keyFile, remove };
}
