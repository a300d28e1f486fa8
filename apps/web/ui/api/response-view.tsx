import { BlobImage } from '../components/images.tsx';
import { formatBytes } from '../i18n/format.ts';
import { t } from '../i18n/index.ts';
import { throwOffline } from '../service/client.ts';

/** Of a stream, only this many of the latest characters are kept. */
const MAX_STREAM_LENGTH = 100_000;
const TRANSPORT_HEADERS = new Set(['connection', 'keep-alive', 'transfer-encoding', 'date']);

export interface ResponseData {
  status: number;
  headers: [string, string][];
  body: string | Blob;
}

/** Calls `onData` once, or for a stream after each chunk. */
export async function readResponse(response: Response, signal: AbortSignal, onData: (data: ResponseData) => void) {
  const type = response.headers.get('content-type') ?? '';
  const headers = [...response.headers].filter(([name]) => !TRANSPORT_HEADERS.has(name));
  const report = (body: string | Blob) => signal.aborted || onData({ status: response.status, headers, body });
  try {
    if (type.startsWith('text/event-stream')) {
      let text = '';
      report(text);
      const write = (chunk: string) => void report((text = (text + chunk).slice(-MAX_STREAM_LENGTH)));
      await response.body!.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write }));
    } else if (type.includes('json')) {
      report(JSON.stringify(await response.json(), null, 2));
    } else {
      // As a `blob:` document, an SVG could run scripts on this origin, so it is shown as text.
      report(await (/^$|^text\/|xml/.test(type) ? response.text() : response.blob()));
    }
  } catch {
    throwOffline({ signal });
  }
}

export function ResponseView({ status, headers, body }: ResponseData) {
  const messages = t().api;
  return (
    <div class="stack tight response">
      <div class="row" role="status">
        <h2>{messages.response}</h2>
        <span class={status < 400 ? 'badge good' : 'badge bad'}>{status}</span>
      </div>
      <pre class="wrapped" tabIndex={0}>
        {headers.map((header) => header.join(': ')).join('\n')}
      </pre>
      {typeof body === 'string' ? (
        body && <pre tabIndex={0}>{body}</pre>
      ) : body.type.startsWith('image/') ? (
        <BlobImage blob={body} alt={messages.response} />
      ) : (
        <p class="quiet">{messages.binaryBody(formatBytes(body.size))}</p>
      )}
    </div>
  );
}
