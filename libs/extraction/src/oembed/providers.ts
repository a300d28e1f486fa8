import { matchesGlob } from '../values/glob.ts';

interface Scheme {
  host: string[];
  path: string[];
  endpoint: string;
}

let schemes: Promise<Scheme[]> | undefined;

/** The oEmbed URL for `pageUrl` according to the `oembed-providers` list. */
export async function findProviderOembedUrl(pageUrl: string): Promise<string | null> {
  const page = URL.parse(pageUrl);
  if (!page) return null;
  // The list has some hosts only with `www.` and some only without.
  const hosts = [page.host, `www.${page.host}`, page.host.replace(/^(?:www|m)\./, '')];
  const scheme = (await (schemes ??= loadSchemes())).find(
    ({ host, path }) => hosts.some((name) => matchesGlob(host, name)) && matchesGlob(path, page.pathname + page.search),
  );
  const endpoint = scheme && URL.parse(scheme.endpoint.replace('{format}', 'json'));
  if (!endpoint) return null;
  endpoint.searchParams.set('url', pageUrl);
  endpoint.searchParams.set('format', 'json');
  return endpoint.href;
}

async function loadSchemes(): Promise<Scheme[]> {
  const { default: providers } = await import('oembed-providers/providers.json', { with: { type: 'json' } });
  return providers
    .flatMap(({ endpoints }): { url: string; schemes?: string[] }[] => endpoints)
    .flatMap(({ url, schemes = [] }) =>
      schemes.flatMap((scheme) => {
        // Host and path are matched separately, so that a `*` in the host cannot match into the path.
        const [, host, path] = /^https?:\/\/([^/]+)(\/.*)$/.exec(scheme) ?? [];
        const hasConcreteHost = host && /[^*.]\.[^*.]/.test(host) && !host.endsWith('*');
        return hasConcreteHost && path
          ? [{ host: host.toLowerCase().split('*'), path: path.split('*'), endpoint: url }]
          : [];
      }),
    );
}
