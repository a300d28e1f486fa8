/** A URL as the list spells it, or a row without one and its `problem`. */
export interface Row {
  line: number;
  text: string;
  problem?: string;
}
