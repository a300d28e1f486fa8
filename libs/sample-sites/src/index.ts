export * from './sites.ts';
export * from './sample-path.ts';
export * from './name-server.ts';
export { hasExpectedBarcode } from './barcode.ts';
export { getPhotoId } from './photos.ts';
export { seededRandom } from './random.ts';
export type { GzippedPage } from './respond.ts';
export { TLS_DOMAIN } from './certificate.ts';
