import type { ImageSource } from './image-source.ts';

const MARKER = 'x:xmptk="linkcard card"';
export const CARD_XMP = `<x:xmpmeta xmlns:x="adobe:ns:meta/" ${MARKER}/>`;
const SERVICE_PATH = /\/v1\/(?:render$|images\/[\da-f]{32}\.)/;

/** Whether linkcard rendered the image as a card. Cards of version 0.1.0 have no marker, but a known URL and size. */
export function isOwnCard({ xmp, width, height }: ImageSource, url: string | undefined): boolean {
  if (xmp?.includes(MARKER)) return true;
  if (width !== 1200 || (height !== 630 && height !== 300) || !url?.includes('/v1/')) return false;
  const { pathname, searchParams } = new URL(url);
  return SERVICE_PATH.test(pathname) && searchParams.get('layout') !== 'picture';
}
