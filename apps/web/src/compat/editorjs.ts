import { z } from 'zod';
import type { ProblemException } from '../http/problem.exception.ts';
import { type LinkPreview, omitNulls } from './link-preview.ts';

/** The link tool has no timeout, but its user is waiting. */
export const EDITORJS_TIMEOUT_MS = 15_000;

export const editorjsQuerySchema = z.object({ url: z.string() });

/** The link tool saves all of `meta` in the document, so it holds only what the tool shows. */
export function toEditorjsResponse({ url, title, description, siteName, image }: LinkPreview) {
  const meta = omitNulls({ title, description, site_name: siteName, image: image && { url: image.url } });
  return { success: 1, link: url, meta };
}

/** For status 200 with `success: 0`, the tool tells its user that the link has no preview. */
export function toEditorjsError({ code, status, message }: ProblemException) {
  return { status: status === 422 ? 200 : status, body: { success: 0, meta: {}, code, message } };
}
