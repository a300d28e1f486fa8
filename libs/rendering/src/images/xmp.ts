import { decodeXML } from 'entities/decode';
import { toBuffer } from '../raster.ts';

const PACKET = { start: '<x:xmpmeta', end: '</x:xmpmeta>' };
/** Embedded images have packets too, without these. */
const DOCUMENT_PROPERTY = /<dc:format>application\/pdf|pdf:Producer|pdf(?:a|ua)id:part/;

/**
 * The title and authors in a PDF's XMP metadata, which replaces the Info dictionary in PDF 2.0. PDFium cannot read it,
 * but it is stored uncompressed. With several documents' packets, as from placed artwork, both are empty.
 */
export function readXmp(bytes: Uint8Array): { title: string; author: string } {
  const packets = [...findPackets(toBuffer(bytes))].filter((packet) => DOCUMENT_PROPERTY.test(packet));
  const packet = packets.length === 1 ? packets[0]! : '';
  return { title: readItems(packet, 'dc:title')[0] ?? '', author: readItems(packet, 'dc:creator').join(', ') };
}

function* findPackets(bytes: Buffer): Generator<string> {
  for (let end = 0, start; (start = bytes.indexOf(PACKET.start, end)) >= 0;) {
    end = bytes.indexOf(PACKET.end, start);
    if (end < 0) return;
    yield bytes.toString('utf8', start, end);
  }
}

function readItems(packet: string, property: string): string[] {
  const list = new RegExp(`<${property}\\b[^]*?</${property}>`).exec(packet)?.[0] ?? '';
  return Array.from(list.matchAll(/<rdf:li\b[^<>]*>([^<]{1,4096})<\/rdf:li>/g), ([, text]) => decodeXML(text!));
}
