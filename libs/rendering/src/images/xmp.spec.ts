import { createPdf } from '../../test/pdf.ts';
import { readXmp } from './xmp.ts';

const listItems = (items: string[]) => items.map((item) => `<rdf:li xml:lang="x-default">${item}</rdf:li>`).join('');
const createPacket = (format: string, title: string, ...authors: string[]) =>
  `<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF><rdf:Description><dc:format>${format}</dc:format>
  <dc:title><rdf:Alt>${listItems([title, 'A translation'])}</rdf:Alt></dc:title>
  <dc:creator><rdf:Seq>${listItems(authors)}</rdf:Seq></dc:creator></rdf:Description></rdf:RDF></x:xmpmeta>`;
const document = createPacket('application/pdf', 'Ebbe &amp; Flut in Zürich', 'Ann Lee', 'Bo Chen');
const expected = { title: 'Ebbe & Flut in Zürich', author: 'Ann Lee, Bo Chen' };
const empty = { title: '', author: '' };

test.each([
  ['the only packet', [document], expected],
  ["the document's packet after an image's", [createPacket('image/jpeg', 'A photo', 'Cy Diaz'), document], expected],
  ["nothing from an image's packet", [createPacket('image/jpeg', 'A photo', 'Cy Diaz')], empty],
  ['nothing from the packets of two documents', [createPacket('application/pdf', 'A logo'), document], empty],
  ['nothing from a truncated packet', [document.slice(0, -5)], empty],
])('reads %s', (_, packets, info) => {
  expect(readXmp(Buffer.concat([createPdf({}), ...packets.map((packet) => Buffer.from(packet))]))).toEqual(info);
});
