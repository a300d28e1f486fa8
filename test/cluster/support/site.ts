// A web site inside the cluster, for the cards to be about.
import sharp from 'sharp';
import { getJson, images, kubectl, namespace } from './release.ts';

export const SITE_LABELS = { app: 'test-site' };
export const SITE_COLOR = { r: 200, g: 40, b: 90 };
export const siteUrl = `http://test-site.${namespace}.svc.cluster.local`;

const STATIC_PAGE = `<title>Page NAME</title><meta property="og:image" content="/picture.jpg">
<meta name="description" content="The description of page NAME."><h1>Page NAME</h1><p>The text of page NAME.</p>`;

/** Renders the same page in the browser, for /app/NAME. */
const SCRIPT = `document.documentElement.innerHTML =
  ${JSON.stringify(STATIC_PAGE)}.replaceAll('NAME', location.pathname.split('/').pop());`;

const SERVER = `
process.on('SIGTERM', () => process.exit());
http.createServer((request, response) => {
  const send = (type, body) => response.setHeader('content-type', type).end(body);
  const page = /^\\/pages\\/([\\w-]+)$/.exec(request.url);
  if (page) send('text/html', process.env.STATIC_PAGE.replaceAll('NAME', page[1]));
  else if (request.url.startsWith('/app/')) send('text/html', '<div id="root"></div><script src="/app.js"></script>');
  else if (request.url === '/app.js') send('text/javascript', process.env.SCRIPT);
  else if (request.url === '/picture.jpg') send('image/jpeg', Buffer.from(process.env.PICTURE, 'base64'));
  else response.writeHead(404).end();
}).listen(8080);`;

export async function startSite() {
  const create = { width: 600, height: 315, channels: 3, background: SITE_COLOR } as const;
  // An image of one color would be skipped as blank.
  const square = { input: { create: { ...create, width: 120, height: 120, background: 'white' } }, left: 60, top: 100 };
  const jpegBytes = await sharp({ create }).composite([square]).jpeg().toBuffer();
  const container = {
    name: 'site',
    image: images.runtime,
    imagePullPolicy: 'IfNotPresent',
    command: ['node', '--eval', SERVER],
    env: Object.entries({ PICTURE: jpegBytes.toString('base64'), STATIC_PAGE, SCRIPT }).map(([name, value]) => ({
      name,
      value,
    })),
    readinessProbe: { tcpSocket: { port: 8080 }, timeoutSeconds: 5 },
    securityContext: {
      runAsNonRoot: true,
      allowPrivilegeEscalation: false,
      capabilities: { drop: ['ALL'] },
      seccompProfile: { type: 'RuntimeDefault' },
    },
  };
  const metadata = { name: 'test-site' };
  const template = { metadata: { labels: SITE_LABELS }, spec: { containers: [container] } };
  const items = [
    { apiVersion: 'apps/v1', kind: 'Deployment', metadata, spec: { selector: { matchLabels: SITE_LABELS }, template } },
    {
      apiVersion: 'v1',
      kind: 'Service',
      metadata,
      spec: { selector: SITE_LABELS, ports: [{ port: 80, targetPort: 8080 }] },
    },
  ];
  await kubectl(['apply', '--filename=-'], JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
}

export const getSiteAddress = async (): Promise<string> => (await getJson('service', 'test-site')).spec.clusterIP;
