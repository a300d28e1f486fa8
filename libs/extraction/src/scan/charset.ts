import { isAscii, isUtf8 } from 'node:buffer';
import { TextDecoder } from '@exodus/bytes/encoding.js';
import sniffEncoding from 'html-encoding-sniffer';

/** Undecoded bytes as a Latin-1 string. */
export type RawText = string;
export type Decoder = (raw: RawText) => string;

const UNDECLARED = '';
const UTF_8 = 'UTF-8';
const DEFAULT_ENCODING = 'windows-1252';
/** Servers send these whatever the page holds. The label ISO-8859-1 means windows-1252. */
const SERVER_DEFAULTS = [UTF_8, DEFAULT_ENCODING];
const BOM_LENGTH = 3;
const NO_BYTES = Buffer.alloc(0);
const BYTES_TO_SNIFF = 8;
const PROLOGUE_LENGTH = 100;
/** The legacy encoding that a page in each language most likely has when it declares none. */
const LANGUAGE_ENCODINGS: [RegExp, string][] = [
  [/^ja\b/i, 'EUC-JP'],
  [/^ko\b/i, 'EUC-KR'],
  [/^zh[-_](?:tw|hk|hant)/i, 'Big5'],
  [/^zh\b/i, 'GBK'],
  [/^(?:ru|uk|be|bg|mk)\b/i, 'windows-1251'],
  [/^(?:pl|cs|sk|hu|sl|hr|ro)\b/i, 'windows-1250'],
  [/^(?:lt|lv)\b/i, 'windows-1257'],
  [/^el\b/i, 'windows-1253'],
  [/^tr\b/i, 'windows-1254'],
  [/^he\b/i, 'windows-1255'],
  [/^(?:ar|fa)\b/i, 'windows-1256'],
  [/^th\b/i, 'windows-874'],
];
/** Labels that sites use and the WHATWG standard lacks, without separators. A number is a Windows code page. */
const LABEL_ALIASES = new Map(
  Object.entries({
    932: 'Shift_JIS',
    936: 'GBK',
    950: 'Big5',
    shiftjis: 'Shift_JIS',
    eucjp: 'EUC-JP',
    euckr: 'EUC-KR',
  }),
);
const CHARSET_LABEL = /charset\s*=\s*["']?([\w.:-]+)/i;
/** Lead bytes of Shift_JIS punctuation and kana, which EUC-JP never uses. */
const SHIFT_JIS_BYTE = /[\x81-\x8d]/;
const NOT_ASCII_COMPATIBLE = /^(UTF-16|ISO-2022)/;

/**
 * Detects the encoding. Markup is ASCII in nearly every encoding, so the page is scanned undecoded and only the
 * selected values are decoded. A declaration therefore applies wherever it appears.
 */
export class Charset {
  readonly #headerLabel: string | undefined;
  /** The encoding of the BOM or the header. Undefined until the first bytes are read. */
  #header: string | undefined;
  #meta = UNDECLARED;
  #transcoder: InstanceType<typeof TextDecoder> | undefined;
  #prologue: RawText = '';
  #hasShiftJisBytes = false;
  #pending: Buffer = NO_BYTES;
  #byteClass: 'ascii' | 'utf8' | 'other' = 'ascii';

  constructor(contentType: string | undefined) {
    this.#headerLabel = CHARSET_LABEL.exec(contentType ?? '')?.[1];
  }

  read(chunk: Uint8Array): RawText {
    let bytes = this.#pending.length
      ? Buffer.concat([this.#pending, chunk])
      : Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
    if (this.#header === undefined) {
      if (bytes.length < BYTES_TO_SNIFF) return this.#deferFrom(bytes, 0).toString('latin1');
      this.#header = sniff(bytes.subarray(0, BOM_LENGTH), this.#headerLabel) || resolveAlias(this.#headerLabel);
      if (!this.#header) this.#meta = sniff(bytes);
      if (NOT_ASCII_COMPATIBLE.test(this.#declared)) this.#transcoder = new TextDecoder(this.#declared);
    }
    if (this.#transcoder) {
      this.#pending = NO_BYTES;
      return Buffer.from(this.#transcoder.decode(bytes, { stream: true })).toString('latin1');
    }
    bytes = this.#deferFrom(bytes, findIncompleteUtf8Start(bytes));
    if (this.#byteClass !== 'other' && !isAscii(bytes)) this.#byteClass = isUtf8(bytes) ? 'utf8' : 'other';
    const text = bytes.toString('latin1');
    if (this.#prologue.length < PROLOGUE_LENGTH)
      this.#prologue += text.slice(0, PROLOGUE_LENGTH - this.#prologue.length);
    if (!this.#declared && this.#byteClass !== 'ascii') this.#hasShiftJisBytes ||= SHIFT_JIS_BYTE.test(text);
    return text;
  }

  /** The bytes that `read` deferred. In UTF-8 they are an incomplete character and are dropped. */
  flush(): RawText {
    return this.#byteClass === 'utf8' ? '' : this.#pending.toString('latin1');
  }

  /** Records the charset of `metaTag`, unless one was already declared. */
  declare(metaTag: RawText): void {
    this.#meta ||= sniff(Buffer.from(metaTag, 'latin1')) || resolveAlias(CHARSET_LABEL.exec(metaTag)?.[1]);
  }

  /**
   * Browsers always follow the header. Here the page's bytes and its own declaration may overrule it, because other
   * encodings almost never form valid UTF-8. `language` is the page's declared language, which selects the default.
   */
  getDecoder(language = ''): Decoder {
    if (this.#transcoder) return getDecoder(UTF_8);
    const header = this.#header;
    const meta = this.#meta || this.#getXmlEncoding();
    const isValidUtf8 = this.#byteClass === 'utf8';
    if (header && !SERVER_DEFAULTS.includes(header)) return getDecoder(isValidUtf8 && meta === UTF_8 ? UTF_8 : header);
    if (isValidUtf8) return getDecoder(UTF_8);
    const declared = [meta, header];
    const legacy = declared.find((encoding) => encoding && encoding !== UTF_8);
    if (declared.includes(UTF_8)) return getDecoder(UTF_8, legacy);
    return getDecoder(legacy ?? this.#guessEncoding(language));
  }

  get #declared(): string {
    return this.#header || this.#meta;
  }

  #getXmlEncoding(): string {
    const label = /^\s*<\?xml[^>]*encoding=["']([\w-]+)/.exec(this.#prologue)?.[1];
    return label ? sniff(Buffer.from(`<meta charset="${label}">`)) : UNDECLARED;
  }

  #guessEncoding(language: string): string {
    const encoding = LANGUAGE_ENCODINGS.find(([pattern]) => pattern.test(language))?.[1] ?? DEFAULT_ENCODING;
    return encoding === 'EUC-JP' && this.#hasShiftJisBytes ? 'Shift_JIS' : encoding;
  }

  #deferFrom(bytes: Buffer, index: number): Buffer {
    this.#pending = index === bytes.length ? NO_BYTES : Buffer.from(bytes.subarray(index));
    return bytes.subarray(0, index);
  }
}

const decoders = new Map<string, Decoder>();

/** With `fallback`, each value that is not valid UTF-8 is decoded as `fallback`, so one stray byte spares the others. */
function getDecoder(encoding: string, fallback?: string): Decoder {
  const key = `${encoding} ${fallback}`;
  let decode = decoders.get(key);
  if (decode) return decode;
  const decoder = new TextDecoder(encoding);
  const fallbackDecoder = fallback && new TextDecoder(fallback);
  decode = (raw) => {
    if (!/[\x80-\xff]/.test(raw)) return raw;
    const bytes = Buffer.from(raw, 'latin1');
    return (fallbackDecoder && !isUtf8(bytes) ? fallbackDecoder : decoder).decode(bytes);
  };
  decoders.set(key, decode);
  return decode;
}

function sniff(bytes: Uint8Array, transportLayerEncodingLabel?: string): string {
  const encoding = sniffEncoding(bytes, { transportLayerEncodingLabel, defaultEncoding: UNDECLARED });
  // The WHATWG name for encodings that must not be decoded.
  return encoding === 'replacement' ? UNDECLARED : encoding;
}

/** The encoding of a nonstandard `label`, such as `MS949` or `win-1251`. Browsers detect it from the text instead. */
function resolveAlias(label: string | undefined): string {
  if (!label) return UNDECLARED;
  const name = label.toLowerCase().replace(/^(?:x-)?(?:cp|ms|windows|win)|[-_]/g, '');
  return sniff(NO_BYTES, LABEL_ALIASES.get(name) ?? `windows-${name}`);
}

function findIncompleteUtf8Start(bytes: Buffer): number {
  const leadBytes = [0xc0, 0xe0, 0xf0];
  for (const [back, lowest] of leadBytes.entries()) {
    const index = bytes.length - 1 - back;
    const byte = bytes[index] ?? 0;
    if (byte >= lowest) return index;
    if (byte < 0x80) break;
  }
  return bytes.length;
}
