import { type FetchJob, type RenderJob, toSourceOrigins } from '#contracts';
import type { Fetcher } from '#fetching';
import type { Delivery } from '#messaging';
import { fetchTemplateImages } from '#pipeline';

/** Downloads the images that a renderer asked for, and returns its job with them. */
export async function addTemplateImages(fetcher: Fetcher, job: FetchJob, delivery: Delivery): Promise<RenderJob> {
  const { lease, language, wasPreempted, blockedHosts } = job;
  const { urls, renderJob } = job.templateImages!;
  const template = renderJob.template!;
  const request = {
    client: template.client,
    language,
    layout: 'picture',
    lane: lease.lane,
    wasPreempted,
    blockedHosts,
  } as const;
  const releasePrefetch = () => delivery.releasePrefetch();
  const hooks = { draining: delivery.draining, onHostWait: releasePrefetch, onStart: releasePrefetch };
  const imageUrls = [...(renderJob.sourceOrigins?.image ?? [])];
  const fetchImage = (url: string, requestUrl: string) =>
    fetcher.fetchImage(
      { ...request, url, requestUrl },
      { ...hooks, onImage: (redirects) => imageUrls.push(url, ...redirects) },
    );
  const remoteImages = await fetchTemplateImages(urls, fetchImage, renderJob.sourceImage?.length);
  const sourceOrigins = toSourceOrigins(imageUrls, renderJob.sourceOrigins?.icon);
  return { ...renderJob, lease, sourceOrigins, template: { ...template, remoteImages } };
}
