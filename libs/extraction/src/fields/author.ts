import { isNode, getNodeName } from '../json-ld.ts';
import type { Page } from '../page.ts';
import {
  createRule,
  fromBody,
  fromMeta,
  fromMetaNames,
  getMetaSource,
  headFirst,
  type Match,
  type Rule,
} from '../rule.ts';
import { cleanAuthor, isRoleOrHandle, joinNames, looksLikeNames } from '../values/name.ts';
import { BYLINES, findEditorNames } from './bylines.ts';
import { getPublishers } from './site-name.ts';
import { normalizeSiteName, matchesHost, splitTitle } from './title-parts.ts';

// prettier-ignore
const AUTHOR_TAGS = [
  'author', 'dc.creator', 'citation_author', 'article:author', 'article:author_name', 'og:article:author',
  'parsely-author', 'sailthru.author', 'cxenseparse:author', 'dable:author', 'byl', 'authors', 'twitter:author',
];
const WRITTEN_BY =
  /^(?:written by|author|(?:verfasst|geschrieben) von|écrit par|escrito por|scritto da|geschreven door)$/i;
const MAX_SUBJECTS = 3;
const MAX_NAMES = 4;
const INVERTED_NAME = /^((?:\p{Ll}{2,3} ){0,2}[\p{L}'’-]{2,30}), (\p{Lu}[\p{L}. -]{0,30})$/u;

const DECLARED_AUTHOR = headFirst(
  createRule('JSON-LD author', (page) =>
    page.jsonLd.subjects
      .filter((node) => node.author)
      .slice(0, MAX_SUBJECTS)
      .map((node) => joinNames(page.jsonLd.getValues(node, 'author').flatMap(getPersonNames))),
  ),
  ...AUTHOR_TAGS.map((tag) =>
    createRule(getMetaSource(tag), (page) =>
      page.candidates.metas.has(tag) ? [joinNames(getTagNames(page, tag))] : [],
    ),
  ),
  createRule('JSON-LD creator', (page) => new Set(page.jsonLd.getSubjectValues('creator').flatMap(getPersonNames))),
);
const RULES: Rule[] = [
  ...DECLARED_AUTHOR,
  fromMetaNames((page) => (WRITTEN_BY.test(page.meta('twitter:label1')[0] ?? '') ? ['twitter:data1'] : [])),
  ...BYLINES.map(fromBody),
  fromMeta('og:author'),
];

export function extractAuthor(page: Page, siteName: string | null): Match | null {
  // Tags often name the site or an account while the byline names the person.
  let fallback: string | null = null;
  const writer = page.findMatch(RULES, (candidate) => {
    const name = cleanAuthor(candidate);
    fallback ??= name;
    // A role or a handle is replaced only by a full name, not by any text in a byline.
    const isWeaker = fallback !== name && isRoleOrHandle(fallback ?? '') && !looksLikeNames(name ?? '');
    return name && !isWeaker && isPersonName(name, page, siteName) ? name : null;
  });
  if (writer) return { ...writer, value: removeAffiliation(writer.value, page, siteName) };
  return page.findMatch(fallback ? RULES : [fromBody(findEditorNames)], cleanAuthor);
}

/** Removes the site's name from "Ann Lee, The Herald". */
function removeAffiliation(names: string, page: Page, siteName: string | null): string {
  const [, rest, last] = /^(.+ .+)(?:, | ?\/ ?)(.+)$/.exec(names) ?? [];
  return rest && last && isSiteOrPublisher(last, page, siteName) ? rest : names;
}

/** Whether tags name a person, so that no byline is needed. */
export function declaresAuthor(page: Page, siteName: string | null): boolean {
  const name = page.findFirst(DECLARED_AUTHOR, cleanAuthor);
  return name !== null && isPersonName(name, page, siteName);
}

function isPersonName(name: string, page: Page, siteName: string | null): boolean {
  return !isRoleOrHandle(name) && !isSiteOrPublisher(name, page, siteName);
}

function isSiteOrPublisher(name: string, page: Page, siteName: string | null): boolean {
  const siteNames = [siteName ?? '', ...splitTitle(siteName ?? '').map(({ text }) => text), ...getPublishers(page)];
  const normalizedName = normalizeSiteName(name);
  return siteNames.some((site) => normalizeSiteName(site) === normalizedName) || matchesHost(name, page);
}

function getPersonNames(value: unknown): unknown[] {
  if (!isNode(value)) return [value];
  // An array of strings lists co-authors. An array of objects gives one name in several languages.
  if (Array.isArray(value.name) && typeof value.name[0] === 'string') return value.name.slice(0, MAX_NAMES);
  if (value.name) return [getNodeName(value)];
  return [[value.givenName, value.familyName].filter((part) => typeof part === 'string').join(' ')];
}

/** Bibliographic tags write "Lee, Ann", which reads as two people in a comma-separated list. */
function getTagNames(page: Page, tag: string): string[] {
  const names = page.meta(tag);
  const isBibliographic = tag === 'citation_author' || tag === 'dc.creator';
  return isBibliographic ? names.map((name) => name.replace(INVERTED_NAME, '$2 $1')) : names;
}
