/** Settings under which a page breaks a worker if its path, or title, holds a word that `crash-preload.js` knows. */
export const CRASH_SETTINGS = { NODE_OPTIONS: `--import=${new URL('crash-preload.js', import.meta.url)}` };
