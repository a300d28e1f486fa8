import { normalizeUrl, readMaxHtmlBytes, readRequestSettings } from '#contracts';
import { createExtractor } from '#extraction';
import { UsageError } from '../errors.ts';
import { openInput } from '../files.ts';
import { printJson, warn } from '../terminal.ts';

export interface ExtractFlags {
  url: string;
  contentType?: string;
}

export async function run(file: string, flags: ExtractFlags): Promise<void> {
  const url = normalizeUrl(flags.url, readRequestSettings(process.env).maxUrlLength);
  const extractor = createExtractor({ url, contentType: flags.contentType });
  const maxBytes = readMaxHtmlBytes(process.env);
  let byteCount = 0;
  for await (const bytes of openInput(file) as AsyncIterable<Buffer>) {
    extractor.write(bytes.subarray(0, maxBytes - byteCount));
    byteCount += bytes.length;
    if (byteCount <= maxBytes) continue;
    warn(`linkcard: Only the first ${maxBytes} bytes were read (LINKCARD_MAX_HTML_BYTES).`);
    break;
  }
  if (byteCount === 0) throw new UsageError('The input is empty.');
  printJson(extractor.end().preview);
}
