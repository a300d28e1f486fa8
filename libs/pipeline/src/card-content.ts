import type { PageContent } from '#browser';
import type { RenderResult } from '#rendering';

/** Combines the output of the fetch and render stages into a ready card's content. */
export function toCardContent(
  fetched: Pick<PageContent, 'preview' | 'pictureFailed' | 'imageError' | 'browserError'>,
  rendered: RenderResult | null,
) {
  const image = rendered?.pictureFailed || rendered?.isImageEmpty ? null : fetched.preview.image;
  const imageError = rendered?.imageError ?? fetched.imageError;
  return {
    preview: { ...fetched.preview, image: image && { ...image, ...rendered?.imageColors } },
    image: rendered?.image ?? null,
    icon: rendered?.icon ?? null,
    pictureFailed: fetched.pictureFailed || Boolean(rendered?.pictureFailed),
    ...(imageError && { imageError }),
    ...(fetched.browserError && { browserError: fetched.browserError }),
  };
}
