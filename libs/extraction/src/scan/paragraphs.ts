import { NO_ATTRIBUTES } from './attributes.ts';
import type { RawText } from './charset.ts';
import type { Candidates, Label } from './candidates.ts';
import { ElementFlag } from './element-flags.ts';

const MIN_LENGTH = 20;
const MAX_LENGTH = 4096;
const MAX_NOTE_LENGTH = 160;
const MAX_LABEL_LENGTH = 48;
const NOTE =
  /(?:19|20)\d\d|\d[./-](?:\d\d|[a-z]{3})[./-]\d\d|^ ?(?:\S+ ){0,2}(?:by|von|par|por|door|di|av|af|aut(?:h?or|eur)\w{0,2}|texte?)\b/i;
const NOT_ASCII = /[\x80-\xff]{4}/;
const NOT_PROSE = ElementFlag.aside | ElementFlag.caption | ElementFlag.inHeading | ElementFlag.inByline;

/** Collects the text between block boundaries as paragraph, byline and date candidates. */
export class Paragraphs {
  readonly #candidates: Candidates;
  #text = '';
  #linkedLength = 0;
  #flags = 0;
  #position = 0;
  #afterLineBreak = false;
  #previous: Label | undefined;

  constructor(candidates: Candidates) {
    this.#candidates = candidates;
  }

  /** The text so far in the current block, else the preceding block if it is short. */
  getLabel(): Label | undefined {
    return this.#text ? { text: this.#text.slice(-MAX_LABEL_LENGTH), flags: 0 } : this.#previous;
  }

  endsWithPunctuation(): boolean {
    return /[.,;:!?"]/.test(this.#text.at(-1) ?? '');
  }

  add(text: RawText, blank: boolean, flags: number): void {
    if (flags & (ElementFlag.hidden | ElementFlag.annotation) || this.#text.length >= MAX_LENGTH) return;
    // Prose may follow a caption without a block boundary.
    if (this.#flags & NOT_PROSE && !(flags & NOT_PROSE) && text.length > MAX_NOTE_LENGTH / 2) this.end();
    if (!this.#text && (blank || (flags & ElementFlag.aside && !(flags & ElementFlag.main)))) return;
    if (!this.#text) {
      this.#flags = flags;
      this.#position = this.#candidates.textLength - text.length;
    }
    if (!blank) this.#afterLineBreak = false;
    if (flags & ElementFlag.link) this.#linkedLength += text.length;
    this.#text += text.slice(0, MAX_LENGTH - this.#text.length);
  }

  /** Two consecutive `<br>` tags end a paragraph. */
  breakLine(): void {
    if (this.#afterLineBreak) return this.end();
    this.#afterLineBreak = true;
    if (this.#text && this.#text.length < MAX_LENGTH) this.#text += '\n';
  }

  end(): void {
    const text = this.#text;
    if (!text) return;
    const element = {
      attributes: NO_ATTRIBUTES,
      flags: this.#flags,
      text,
      position: this.#position,
      label: this.#previous,
    };
    this.#previous = text.length <= MAX_LABEL_LENGTH ? { text, flags: this.#flags } : undefined;
    const isProse = !(this.#flags & NOT_PROSE) && this.#linkedLength < text.length * 0.6;
    if (isProse && text.length >= MIN_LENGTH) this.#candidates.add('paragraph', element);
    if (text.length <= MAX_NOTE_LENGTH && !(this.#flags & ElementFlag.foreign)) {
      if (NOTE.test(text)) this.#candidates.add('note', element);
      else if (!(this.#flags & ElementFlag.link) && NOT_ASCII.test(text)) this.#candidates.add('line', element);
    }
    this.#text = '';
    this.#linkedLength = 0;
  }
}
