import {
  type CardErrorData,
  createPreviewImage,
  type EncodedImage,
  FILE_EXTENSIONS,
  type ImageError,
  type PageDetails,
  parseStoredPreview,
  type Preview,
  type Result,
  type SourceOrigins,
  toSourceOrigins,
} from '#contracts';
import { getHostKey } from '../database/host-key.ts';
import { parseJson, stringifyJson } from '../database/json.ts';
import type { CardRow, StoredImage } from '../database/tables.ts';

export type ReadyResult = Extract<Result, { kind: 'ready' }>;

export const NO_CONTENT = {
  status: 'queued',
  preview: null,
  redirects: null,
  final_host_key: null,
  image: null,
  image_hash: null,
  icon_hash: null,
  picture_failed: 0,
  image_error: null,
  source_origins: null,
  browser_error: null,
  error_code: null,
  error_message: null,
} as const;

/** The columns that hold what a card shows. */
export type CardContent = Pick<CardRow, keyof typeof NO_CONTENT>;

const CONTENT_COLUMNS = Object.keys(NO_CONTENT) as (keyof CardContent)[];
const RENDERED_TEXT = ['url', 'title', 'description', 'siteName', 'author', 'publishedAt'] as const;
const UNKNOWN_IMAGE_ERROR: ImageError = { code: 'invalid_response', message: 'The image could not be loaded.' };

export function hasContent(card: CardRow, content: CardContent): boolean {
  return CONTENT_COLUMNS.every((column) => card[column] === content[column]);
}

export function toPreviewColumns(card: CardRow, preview: Preview, details: PageDetails | null | undefined) {
  const hostKey = preview.url === card.url ? card.host_key : getHostKey(URL.parse(preview.url)?.hostname ?? '');
  return {
    preview: JSON.stringify(preview),
    redirects: toRedirectsColumn(details?.redirects),
    final_host_key: hostKey === card.host_key ? null : hostKey,
  };
}

export function toRedirectsColumn(redirects: string[] | undefined): string | null {
  return redirects?.length ? JSON.stringify(redirects) : null;
}

export function toImageColumns(image: EncodedImage | null) {
  if (!image) return { image: null, image_hash: null };
  const { hash, format, width, height } = image;
  return { image: JSON.stringify({ hash, format, width, height } satisfies StoredImage), image_hash: hash };
}

export function toErrorColumns({ code, message }: CardErrorData) {
  // PostgreSQL rejects a NUL in text.
  return { error_code: code, error_message: message.replaceAll('\0', '') };
}

export function toReadyContent(card: CardRow, result: ReadyResult, details: PageDetails | null): CardContent {
  const content: CardContent = {
    ...NO_CONTENT,
    status: 'ready',
    ...toPreviewColumns(card, addInlineImage(result), details),
    ...toImageColumns(result.image),
    icon_hash: result.icon?.hash ?? (result.isIconPending ? card.icon_hash : null),
    picture_failed: result.pictureFailed ? 1 : 0,
    image_error: result.pictureFailed ? JSON.stringify(result.imageError ?? UNKNOWN_IMAGE_ERROR) : null,
    source_origins: stringifyJson(getSourceOrigins(card, result)),
    browser_error: stringifyJson(result.browserError),
  };
  return result.pictureFailed ? { ...content, ...keepPreviousImage(card, result.preview, details) } : content;
}

/** The URL is relative, since the service's public URL can change. */
function addInlineImage({ preview, inlineImage }: ReadyResult): Preview {
  if (!inlineImage) return preview;
  const { hash, format, width, height, dominantColor, blurhash } = inlineImage;
  const url = `/v1/images/${hash}.${FILE_EXTENSIONS[format]}`;
  return { ...preview, image: createPreviewImage({ url, width, height, dominantColor, blurhash }) };
}

/** A card may keep its previous image or icon, so it keeps their origins too. */
function getSourceOrigins(card: CardRow, { sourceOrigins, pictureFailed, isIconPending }: ReadyResult) {
  const previous = parseJson<SourceOrigins>(card.source_origins);
  if (!previous) return sourceOrigins;
  return toSourceOrigins(
    [...(sourceOrigins?.image ?? []), ...(pictureFailed ? previous.image : [])],
    isIconPending ? previous.icon : sourceOrigins?.icon,
  );
}

/** If the page still declares the image that the card shows, a failed download does not remove it. */
function keepPreviousImage(card: CardRow, preview: Preview, details: PageDetails | null): Partial<CardContent> {
  const previous = getReadyPreview(card);
  if (!previous?.image || !details?.images.some(({ url }) => url === previous.image!.url)) return {};
  // The source image is not stored, so a card whose text changed cannot be rendered with it again.
  const isImageCurrent = card.layout === 'picture' || RENDERED_TEXT.every((key) => previous[key] === preview[key]);
  return {
    preview: JSON.stringify({ ...preview, image: previous.image }),
    ...(isImageCurrent && { image: card.image, image_hash: card.image_hash }),
  };
}

/** True if `previous` has a field that `preview` lacks. */
export function wouldLoseFields(previous: Preview | null, preview: Preview): boolean {
  return (['title', 'description', 'image'] as const).some((key) => previous?.[key] && !preview[key]);
}

export function getReadyPreview(card: CardRow): Preview | null {
  return card.status === 'ready' ? parseStoredPreview(card.preview!) : null;
}
