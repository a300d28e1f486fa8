import { sanitizeLine } from '../terminal.ts';

type Output = Pick<NodeJS.WriteStream, 'write' | 'isTTY' | 'columns'>;

const CLEAR_LINE = '\r\x1b[K';
const BAR_WIDTH = 24;
const BAR_MS = 100;
const PLAIN_MS = 5000;

/** A progress bar on a terminal, and otherwise one line every PLAIN_MS. */
export class Progress {
  readonly #output: Output;
  readonly #isBar: boolean;
  #timer: NodeJS.Timeout | undefined;
  #startedAt = 0;
  #total = 0;
  #done = 0;

  constructor(output: Output) {
    this.#output = output;
    this.#isBar = Boolean(output.isTTY) && process.env.TERM !== 'dumb';
  }

  start(total: number): void {
    this.#total = total;
    this.#startedAt = Date.now();
    this.#timer = setInterval(() => this.#render(), this.#isBar ? BAR_MS : PLAIN_MS).unref();
    this.#render();
  }

  advance(): void {
    this.#done++;
  }

  /** Prints a permanent line above the bar. */
  note(line: string): void {
    this.#output.write(`${this.#isBar ? CLEAR_LINE : ''}${sanitizeLine(line)}\n`);
  }

  stop(): void {
    if (!this.#timer) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.#render();
    if (this.#isBar) this.#output.write('\n');
  }

  #render(): void {
    const fraction = this.#done / this.#total;
    const text = `${this.#done}/${this.#total} ${Math.floor(fraction * 100)}%${this.#formatTimeLeft(fraction)}`;
    if (!this.#isBar) return this.note(text);
    const bar = '█'.repeat(Math.floor(fraction * BAR_WIDTH)).padEnd(BAR_WIDTH, '░');
    // CLEAR_LINE cannot erase a line that has wrapped.
    this.#output.write(CLEAR_LINE + `${bar} ${text}`.slice(1 - (this.#output.columns || 80)));
  }

  #formatTimeLeft(fraction: number): string {
    if (fraction === 0 || fraction === 1) return '';
    const seconds = Math.ceil(((Date.now() - this.#startedAt) / 1000) * (1 / fraction - 1));
    return `, about ${seconds < 120 ? `${seconds} s` : `${Math.round(seconds / 60)} min`} left`;
  }
}
