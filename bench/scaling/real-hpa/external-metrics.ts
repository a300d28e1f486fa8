import { once } from 'node:events';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { createCertificate } from '../../../libs/sample-sites/src/certificate.ts';

const GROUP = 'external.metrics.k8s.io';
const API_VERSION = `${GROUP}/v1beta1`;

/** Serves the external metrics API, as KEDA's adapter does. Returns the manifests that register it. */
export async function startExternalMetrics(stack: AsyncDisposableStack, readMetric: (name: string) => number) {
  const { key, cert, remove } = await createCertificate();
  await remove();
  const server = createServer({ key, cert }, ({ url }, response) => {
    const sendJson = (body: object) => response.setHeader('content-type', 'application/json').end(JSON.stringify(body));
    const path = url!.split('?')[0]!;
    if (path === `/apis/${API_VERSION}`) {
      const resource = { name: 'externalmetrics', namespaced: true, kind: 'ExternalMetricValueList', verbs: ['get'] };
      return sendJson({ kind: 'APIResourceList', apiVersion: 'v1', groupVersion: API_VERSION, resources: [resource] });
    }
    const metricName = /\/namespaces\/default\/([\w-]+)$/.exec(path)?.[1];
    if (!metricName) return response.writeHead(404).end();
    const item = { metricName, timestamp: new Date().toISOString(), value: String(readMetric(metricName)) };
    return sendJson({ kind: 'ExternalMetricValueList', apiVersion: API_VERSION, metadata: {}, items: [item] });
  });
  await once(stack.adopt(server, () => server.close().closeAllConnections()).listen(0, '127.0.0.1'), 'listening');

  const service = { name: 'external-metrics', namespace: 'default' };
  return [
    { apiVersion: 'v1', kind: 'Service', metadata: service, spec: { type: 'ExternalName', externalName: 'localhost' } },
    {
      apiVersion: 'apiregistration.k8s.io/v1',
      kind: 'APIService',
      metadata: { name: `v1beta1.${GROUP}` },
      spec: {
        group: GROUP,
        version: 'v1beta1',
        service: { ...service, port: (server.address() as AddressInfo).port },
        insecureSkipTLSVerify: true,
        groupPriorityMinimum: 100,
        versionPriority: 100,
      },
    },
  ];
}
