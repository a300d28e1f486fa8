import { randomUUID } from 'node:crypto';

/** The time, then 80 random bits. New ids are adjacent in an index, so a commit of many rows writes few pages. */
export function createId(): string {
  const random = randomUUID();
  return Date.now().toString(16).padStart(12, '0') + random.slice(0, 8) + random.slice(-12);
}

export const isId = (text: string): boolean => /^[\da-f]{32}$/.test(text);
