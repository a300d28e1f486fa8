// Creates the release's Secret, unless it exists. It can neither read nor change one.
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';

const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port, SECRET_NAME: name } = process.env;
const account = (file) => readFileSync(`/var/run/secrets/kubernetes.io/serviceaccount/${file}`, 'utf8');
// Hexadecimal needs no escaping in a URL.
const random = () => randomBytes(24).toString('hex');

const server = `https://${host.includes(':') ? `[${host}]` : host}:${port}`;
const response = await fetch(`${server}/api/v1/namespaces/${account('namespace')}/secrets`, {
  method: 'POST',
  headers: { authorization: `Bearer ${account('token')}`, 'content-type': 'application/json' },
  body: JSON.stringify({
    // No instance label: Argo CD may take that as its own mark, and prune the Secret.
    metadata: { name, labels: { 'app.kubernetes.io/name': 'linkcard' } },
    stringData: { 'api-key': random(), 'rabbitmq-password': random(), 'postgresql-password': random() },
  }),
});

if (response.status === 409) console.log(`Kept the Secret ${name}.`);
else if (response.ok) console.log(`Created the Secret ${name}.`);
else throw new Error(`Could not create the Secret ${name}: ${response.status} ${await response.text()}`);
