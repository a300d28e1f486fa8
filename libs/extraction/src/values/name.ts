import { MODIFIED_LABEL } from './date-labels.ts';
import { parseMonth } from './month.ts';
import { cleanText, foldText, MAX_LENGTH } from './text.ts';

const anyOf = (...choices: string[]) => `(?:${choices.join('|')})`;

const VERB = anyOf(
  'written|posted|published|submitted|story|words|text|article|review|report(?:ed|ing)|analysis|opinion|recipe',
  'geschrieben|verfasst|veröffentlicht|erstellt|gepostet|(?:ein )?(?:gast)?(?:beitrag|artikel|kommentar|bericht)',
  'écrit|publié|rédigé|posté|escrito|publicado|postado|scritto|pubblicato|geschreven|geplaatst|skrevet|skrivet|ditulis',
);
const BY = 'by|von|par|por|door';
/** These words also start names and sentences, so they match only after a verb or before a full name. */
const WEAK_BY = 'di|da|av|af|oleh|przez';
const LABEL = anyOf(
  'authors?|author\\(s\\)|autor(?:in|en|a|es|e)?|auteure?s?|verfasser(?:in)?|texte?|tekst|texto|words|writer|reporter',
  'forfatter|författare|szerző|yazar|penulis|tác giả|авторы?|текст|작성자|글쓴이|글|作者|记者|記者|撰文|撰稿|著者|執筆|文|लेखक',
);
/** The prefix of a byline: "By", "Geschrieben von", "Автор:". */
export const LEAD_IN = anyOf(
  `(?:${VERB} )?(?:${BY})(?: ?: ?| |$)`,
  `${VERB} (?:${WEAK_BY}) `,
  `(?:di|av|af|oleh|przez):? (?=\\S+ \\S)`,
  `${LABEL} ?[:：/／|] ?`,
  '(?:بقلم|מאת):? |(?:本报)?记者 ?',
);
/** Chinese news sites name the editor instead of the author. */
export const EDITOR_LEAD_IN = '(?:责任编辑|責任編輯|责编|编辑|編輯) ?[:：] ?';
const LEADING = new RegExp(
  `^(?:\\p{So}\\ufe0f? ?(?=${LEAD_IN}))?[-–—|•·/(（【[ ]*(?:${LEAD_IN}|${EDITOR_LEAD_IN})?`,
  'iu',
);

const JOB = anyOf(
  'writer|editor|reporter|correspondent|contributor|columnist|critic|journalist(?:in|e)?|analyst|producer|photographer',
  'engineer|developer|manager|director|founder|president|professor|advocate|ceo|cto|redakteur(?:in)?|korrespondent(?:in)?',
);
const MONTH = '(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?';
/** The start of the text after the name: a date, a job title, a handle or an email address. */
const TRAILER = new RegExp(
  anyOf(
    ' [|•·–—/»-] | ?[|•·<）】\\]（]| ?\\((?![^)]*\\) \\p{L})|,? @|,? \\S{1,64}@|,? https?:',
    '(?<= \\S{1,40}) (?:for|at|für|pour|para|is|ist|can|has) ',
    // Case-sensitive, because the capitalized words are names.
    ',? (?:(?-i:on|am|le|in|im|vom|el|em|il|op)|updated|published|posted|last updated|aktualisiert|veröffentlicht|publié)[ :,].',
    `,? (?:on )?(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day,? |${MONTH}\\.? \\d)`,
    '\\d{1,4}[./:-] ?\\d|\\d\\d?\\S{0,2} \\S+ (?:de )?\\d{4}| \\d{4}|\\d+ (?:min|hour|day|week|month|year|comment|komment)',
    `, (?:[\\p{L}.&-]+ ){0,4}${JOB}\\b|(?<= \\S{1,40}) (?:staff|senior|contributing|chief) ${JOB}\\b`,
    ',? \\(?(?:envoyée?s? spécia|enviad[oa]s? especial|correspondante?s? (?:à|en|au))',
    ' (?:no|one|leave a|keine|ein) (?:comment|kommentar)',
    ' (?:\\S{0,4}기자|특파원|来源|來源|摄)',
  ),
  'iu',
);
const NOT_A_NAME = new RegExp(
  anyOf(
    '^@|://|^/|^www\\.|\\S@\\S|[:：?!{}=©。]',
    '^(?:admin(?:istrator)?|webmaster|authors?|autor(?:in|en)?|auteur|by|von|no author|unknown|anonymous|user|root)$',
    '^(?:none|n/a|super user|home|profile|profil|bio|website|contact|kontakt|e-?mail|print|subscribe|(?:no )?comments?|posts?)$',
    '^(?:follow(?:ing)?|folgen|share|teilen|tweet|twitter|facebook|instagram|linkedin|whats ?app|google\\+|rss)$',
    '^(?:about|more|view|see|all|read|follow|share|send|show|meet|log|sign|leave|edited|reviewed|updated|published) ',
    '^(?:über|alles?|mehr|weitere|zum|zur|tous|voir|à propos|ver|más|(?:photo|foto|фото|image|illustration|bild)s?) ',
  ),
  'iu',
);
/** What remains of a date line or a reading time after `TRAILER` has cut it: "Last", "Posted", "Monday". */
const DATE_LINE_REMAINDER = new RegExp(
  `^(?:${anyOf(
    'last|first|originally|recently|latest|page|article|post|story|this|was|date|on|at|posted|published|created|added|filed',
    'today|yesterday|ago|an?|just|now|min(?:ute)?s?|hours?|days?|weeks?|months?|years?|read(?:ing)?|time|\\d+',
    '(?:mon|tues|wednes|thurs|fri|satur|sun)day|zuletzt|erstmals|veröffentlicht|erstellt|am|vor|heute|gestern|lesezeit',
    'publié|le|il y a|publicad[oa]|el|em|hace|pubblicato|il|gepubliceerd|geplaatst|op|laatst|опубликовано',
  )}(?:[ ,.]+|$))+$`,
  'iu',
);
const ROLE_WORD = anyOf(
  JOB,
  'staff|senior|chief|contributing|associate|assistant|managing|deputy|executive|freelance|guest|special|editorial',
  'news|political|business|technology|sports?|health|science|author|team|desk|redaktion|rédaction|redacción|gastautor(?:in)?',
);
const ROLE = new RegExp(`^(?:${ROLE_WORD}s?(?: |$))+$`, 'iu');
const LEADING_ROLE = new RegExp(
  `^(?:${ROLE_WORD} ){0,3}(?:writer|editor|reporter|correspondent|columnist|redakteur(?:in)?),? (?=\\S+ \\S)`,
  'iu',
);
const HANDLE = /^[a-z][a-z\d._-]+$|^[A-Za-z]+(?:\d+|_\w+)$|^[A-Z]?[a-z]{3,}[A-Z]\w+$|^[\w-]+\.[a-z]{2,4}$/;
/** The name of an editorial team or of a company: "Herald Staff", "Redazione Online", "Example Media GmbH". */
const GROUP = new RegExp(
  anyOf(
    '^[^,]*(?:^|[ -])(?:staff(?: reports?| writers?)?|team|desk|newsroom|editors|editorial(?: board)?|admin|\\p{L}*redaktion)$',
    '^(?:la )?(?:team|redaktion|rédaction|redacción|redação|redazione|redactie|redakcja|редакция)(?: |$)',
    '^[^,]*,? (?:inc|llc|ltd|gmbh|e\\. ?v|verlag)\\b',
  ),
  'iu',
);
/** The form that feeds use: "ann@example.com (Ann Lee)". */
const NAME_AFTER_ACCOUNT = /^\S{0,64}@\S+ \(([^()]+)\)$/;
const TRAILING_ROLE = new RegExp(
  `(?= )(?<=^\\S+ (?:\\S+ )??(?!${ROLE_WORD} )\\S+)(?: ${ROLE_WORD}){0,2} ${JOB}$`,
  'iu',
);
const BETWEEN_NAMES = /, | (?:and|und|et|y|e|en|och|og|и|&) /i;
const MAX_WORDS_IN_A_NAME = 5;

/** Returns the names in `candidate`, or null for a URL, an @handle, a date or a sentence. */
export function cleanAuthor(candidate: unknown): string | null {
  const text =
    cleanText(candidate, MAX_LENGTH.name)
      ?.replace(NAME_AFTER_ACCOUNT, '$1')
      .replace(LEADING, '')
      .replace(LEADING_ROLE, '') ?? '';
  const end = text.search(TRAILER);
  const name = (end < 0 ? text : text.slice(0, end))
    .replace(TRAILING_ROLE, '')
    .replace(/ ?[,;] |(?<=\p{L}),(?=\p{L})/gu, ', ')
    .replace(/(?:[\s,;–—-]| and| und)+$|(?<=\p{Ll}{4})\.$/u, '');
  if (!/\p{L}.*\p{L}/u.test(name) || NOT_A_NAME.test(name)) return null;
  if (parseMonth(/^(\S+) \d\d?(?:st|nd|rd|th)?$/.exec(name)?.[1] ?? '', null) > 0) return null;
  // An organization may have such a word in its name, as in "Market Update", but then no date follows it.
  if (DATE_LINE_REMAINDER.test(name) || (MODIFIED_LABEL.test(name) && /\d|^(?:last|updated)\b/i.test(text)))
    return null;
  return name.split(BETWEEN_NAMES).some((one) => one.split(' ').length > MAX_WORDS_IN_A_NAME) ? null : name;
}

/** Whether `name` is a job title, a group or an account name, which a person's name elsewhere on the page outranks. */
export function isRoleOrHandle(name: string): boolean {
  return ROLE.test(name) || GROUP.test(name) || HANDLE.test(name);
}

/** Joins the distinct valid names in `candidates` with commas. */
export function joinNames(candidates: unknown[]): string {
  const names = new Map<string, string>();
  for (const candidate of new Set(candidates)) {
    const name = cleanAuthor(candidate);
    if (name === null || names.has(foldText(name))) continue;
    // The list must pass `cleanAuthor` without truncation.
    if ([...names.values(), name].join(', ').length > MAX_LENGTH.name) break;
    names.set(foldText(name), name);
  }
  return [...names.values()].join(', ');
}

/** Whether `text` starts with capitalized words, or with a short word of a caseless script. */
export function looksLikeNames(text: string): boolean {
  const [first = ''] = text.split(BETWEEN_NAMES);
  return /^\p{Lu}\S*(?: \S+){0,3} \p{Lu}\S*$|^\p{Lo}[\p{Lo}\p{M} ·]{1,24}$/u.test(first);
}
