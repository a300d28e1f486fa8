// These run in the page, which can forge their results. So each returns one string, and the caller validates it.
import { z } from 'zod';

const FRAME_REQUEST_FLAG = "window[Symbol.for('linkcard:frame')]";

/** Sets a flag from a request for an animation frame until that frame begins. */
export const TRACK_FRAME_REQUESTS = `window.requestAnimationFrame = new Proxy(requestAnimationFrame, {
  apply(request, _, args) {
    if (!${FRAME_REQUEST_FLAG}) request(() => (${FRAME_REQUEST_FLAG} = false));
    ${FRAME_REQUEST_FLAG} = true;
    return request(...args);
  },
});`;

/** Returns a `Snapshot` as JSON. */
export const READ_SNAPSHOT = `(() => {
  const all = (selector) => [...document.querySelectorAll(selector)].slice(0, 200);
  const meta = (name) => document.querySelector('meta[property="' + name + '"], meta[name="' + name + '"]')?.content;
  const clean = (text) => (text ?? '').replace(/\\s+/g, ' ').trim().slice(0, 500);
  const heading = clean(document.querySelector('h1')?.textContent);
  const title = clean(meta('og:title') || meta('twitter:title') || document.title);
  const tags = all('meta[content]').map((tag) => tag.content.slice(0, 200));
  const jsonLd = all('script[type="application/ld+json"]').map((script) => script.text.length);
  return JSON.stringify({
    isFrameRequested: ${FRAME_REQUEST_FLAG} === true,
    isParsed: document.readyState !== 'loading' && location.href !== 'about:blank',
    title,
    heading,
    hasDescription: Boolean(meta('og:description') || meta('description')),
    hasImage: Boolean(meta('og:image') || meta('twitter:image')),
    hasContent: heading !== '' || all('p').some((p) => p.textContent.length > 80),
    fingerprint: [location.href.slice(0, 500), title, heading, tags, jsonLd].join(),
  });
})()`;

export const snapshotSchema = z.object({
  isFrameRequested: z.boolean(),
  isParsed: z.boolean(),
  title: z.string(),
  heading: z.string(),
  hasDescription: z.boolean(),
  hasImage: z.boolean(),
  hasContent: z.boolean(),
  fingerprint: z.string(),
});
export type Snapshot = z.infer<typeof snapshotSchema>;

/** Returns the DOM as HTML. Inline code is dropped, so that it does not use up `maxLength`. */
export const createReadHtmlScript = (maxLength: number) => `(() => {
  const root = document.implementation.createHTMLDocument().importNode(document.documentElement, true);
  for (const element of root.querySelectorAll('style, noscript, script:not([type*="json"])')) element.remove();
  return root.outerHTML.slice(0, ${maxLength});
})()`;

/**
 * Skips the layout and paint of a new document, until `RESUME_RENDERING` or a read of `innerText`, which would be empty.
 * Scripts and animation frames still run.
 */
export const SUSPEND_RENDERING = `{
  const sheet = new CSSStyleSheet();
  sheet.replaceSync('html { content-visibility: hidden !important }');
  document.adoptedStyleSheets = [sheet];
  const resume = () => sheet.cssRules.length > 0 && sheet.replaceSync('');
  addEventListener('linkcard:render', resume);
  const { get } = Object.getOwnPropertyDescriptor(HTMLElement.prototype, 'innerText');
  Object.defineProperty(HTMLElement.prototype, 'innerText', { get() { return resume(), get.call(this) } });
}`;

export const RESUME_RENDERING = `(dispatchEvent(new Event('linkcard:render')), '')`;

/** A constructed style sheet is exempt from the page's Content Security Policy. */
export const createAddStyleScript = (css: string) => `(() => {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(${JSON.stringify(css)});
  document.adoptedStyleSheets = [...document.adoptedStyleSheets, sheet];
  return '';
})()`;
