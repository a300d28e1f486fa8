const ALPHABET_SIZE = 128;
const NO_MATCH = 0;
const ROOT = 1;

/** A trie of lowercase ASCII names. It finds a name inside a larger string, in any letter case, without allocating. */
export class NameTable<Name extends string> {
  readonly #transitions: Uint16Array;
  readonly #names: (Name | undefined)[] = [undefined, undefined];

  constructor(names: readonly Name[]) {
    this.#transitions = new Uint16Array((ROOT + 1 + names.join('').length) * ALPHABET_SIZE);
    for (const name of names) {
      let node = ROOT;
      for (const character of name) {
        const row = node * ALPHABET_SIZE;
        node = this.#transitions[row + character.charCodeAt(0)] ||= this.#names.push(undefined) - 1;
        this.#transitions[row + character.toUpperCase().charCodeAt(0)] = node;
      }
      this.#names[node] = name;
    }
  }

  find(text: string, start: number, end: number): Name | undefined {
    let node = ROOT;
    for (let index = start; index < end && node !== NO_MATCH; index += 1) {
      const code = text.charCodeAt(index);
      node = code < ALPHABET_SIZE ? this.#transitions[node * ALPHABET_SIZE + code]! : NO_MATCH;
    }
    return this.#names[node];
  }
}
