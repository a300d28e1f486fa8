const WITH_SCHEME = /^https?:\/\//i;
const BARE_HOST =
  /^(\/\/)?(([\p{L}\p{M}\d_-]+\.)+\p{L}[\p{L}\p{M}\d-]+\.?|\d{1,3}(\.\d{1,3}){3}|\[[\da-f:]+\]|localhost)(:\d+)?([/?#]|$)/iu;

export function hasWebScheme(text: string): boolean {
  return WITH_SCHEME.test(text);
}

/** Distinguishes `example.com/a` from a mistyped command or a column title, which also parse as host names. */
export function looksLikeUrl(text: string): boolean {
  return hasWebScheme(text) || BARE_HOST.test(text.slice(0, 300));
}
