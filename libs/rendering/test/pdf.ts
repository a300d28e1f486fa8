import { deflateSync } from 'node:zlib';

interface PdfOptions {
  title?: string;
  author?: string;
  /** The page's content stream. */
  content?: string | Buffer;
  mediaBox?: string;
}

/** A red bar across the top of a letter page, and a line of text in a font that is not embedded. */
const DEFAULT_CONTENT = '1 0 0 rg 0 692 612 100 re f 0 g BT /F1 36 Tf 60 600 Td (Tide tables) Tj ET';

const toUtf16String = (text: string) => `<feff${Buffer.from(text, 'utf16le').swap16().toString('hex')}>`;

export function createPdf({
  title = '',
  author = '',
  content = DEFAULT_CONTENT,
  mediaBox = '0 0 612 792',
}: PdfOptions) {
  const stream = deflateSync(content).toString('latin1');
  const objects = [
    '<< /Type /Catalog /Pages 2 0 R >>',
    '<< /Type /Pages /Kids [3 0 R] /Count 1 >>',
    `<< /Type /Page /Parent 2 0 R /MediaBox [${mediaBox}] /Contents 4 0 R /Resources << /Font << /F1 5 0 R >> >> >>`,
    `<< /Length ${stream.length} /Filter /FlateDecode >>\nstream\n${stream}\nendstream`,
    '<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>',
    `<< /Title ${toUtf16String(title)} /Author ${toUtf16String(author)} >>`,
  ];
  let body = '%PDF-1.7\n';
  let table = `xref\n0 ${objects.length + 1}\n0000000000 65535 f \n`;
  for (const [index, object] of objects.entries()) {
    table += `${String(body.length).padStart(10, '0')} 00000 n \n`;
    body += `${index + 1} 0 obj\n${object}\nendobj\n`;
  }
  const trailer = `trailer\n<< /Size ${objects.length + 1} /Root 1 0 R /Info 6 0 R >>\nstartxref\n${body.length}\n%%EOF\n`;
  return Buffer.from(body + table + trailer, 'latin1');
}
