import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { init } from '@embedpdf/pdfium';
import { fromRaster } from '../raster.ts';
import type { PdfContent } from './decoder-protocol.ts';
import { ImageDecodeError } from './image-decode.error.ts';
import { readXmp } from './xmp.ts';

/** The rendered page is this wide, unless it would be taller than MAX_PAGE_HEIGHT. */
const PAGE_WIDTH = 1200;
const MAX_PAGE_HEIGHT = 1800;
const MAX_INFO_BYTES = 16 * 1024;
// Constants of PDFium's fpdfview.h.
const FPDF_ERR_PASSWORD = 4;
const FPDF_ANNOT = 0x01;
const FPDF_REVERSE_BYTE_ORDER = 0x10;

// A WebAssembly build, with no access to files or sockets and no JavaScript engine.
const api = await init({
  wasmBinary: readFileSync(createRequire(import.meta.url).resolve('@embedpdf/pdfium/pdfium.wasm')),
});
api.PDFiumExt_Init();
const { malloc, free } = api.pdfium.wasmExports;
/** The view is replaced whenever the memory grows. */
const getHeap = () => (api.pdfium as unknown as { HEAPU8: Uint8Array }).HEAPU8;

/** Blocks the event loop for as long as the file demands, so call it only in the decoder process. */
export async function readPdf(bytes: Uint8Array, shouldRenderPage: boolean): Promise<PdfContent> {
  const pointer = malloc(bytes.length);
  getHeap().set(bytes, pointer);
  const document = api.FPDF_LoadMemDocument(pointer, bytes.length, '');
  try {
    if (!document) {
      throw api.FPDF_GetLastError() === FPDF_ERR_PASSWORD
        ? new ImageDecodeError('unsupported_image', 'The PDF requires a password.')
        : new ImageDecodeError('corrupt_image', 'The PDF is corrupt.');
    }
    const info = { title: readInfo(document, 'Title'), author: readInfo(document, 'Author') };
    const xmp = info.title ? info : readXmp(bytes);
    return {
      title: xmp.title,
      author: info.author || xmp.author,
      firstPage: shouldRenderPage ? await renderFirstPage(document) : null,
    };
  } finally {
    api.FPDF_CloseDocument(document);
    free(pointer);
  }
}

/** Empty if the Info dictionary lacks `key`, or its value exceeds MAX_INFO_BYTES. */
function readInfo(document: number, key: string): string {
  const pointer = malloc(MAX_INFO_BYTES);
  const length = api.FPDF_GetMetaText(document, key, pointer, MAX_INFO_BYTES);
  // UTF-16, with a two-byte terminator.
  const end = length > MAX_INFO_BYTES ? pointer : pointer + length - 2;
  const text = Buffer.from(getHeap().subarray(pointer, end)).toString('utf16le');
  free(pointer);
  return text;
}

async function renderFirstPage(document: number): Promise<Uint8Array | null> {
  const page = api.FPDF_LoadPage(document, 0);
  if (!page) return null;
  const aspect = api.FPDF_GetPageWidthF(page) / api.FPDF_GetPageHeightF(page);
  const width = Math.ceil(Math.min(PAGE_WIDTH, MAX_PAGE_HEIGHT * aspect));
  const height = Math.ceil(Math.min(MAX_PAGE_HEIGHT, PAGE_WIDTH / aspect));
  const bitmap = api.FPDFBitmap_Create(width, height, 0);
  api.FPDFBitmap_FillRect(bitmap, 0, 0, width, height, 0xffffffff);
  api.FPDF_RenderPageBitmap(bitmap, page, 0, 0, width, height, 0, FPDF_ANNOT | FPDF_REVERSE_BYTE_ORDER);
  const pointer = api.FPDFBitmap_GetBuffer(bitmap);
  const data = getHeap().slice(pointer, pointer + width * height * 4);
  api.FPDFBitmap_Destroy(bitmap);
  api.FPDF_ClosePage(page);
  return fromRaster({ data, width, height, channels: 4 }).removeAlpha().jpeg({ quality: 90 }).toBuffer();
}
