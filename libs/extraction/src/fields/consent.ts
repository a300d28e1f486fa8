import type { Page } from '../page.ts';
import type { ElementMatch } from '../scan/candidates.ts';
import { ElementFlag } from '../scan/element-flags.ts';
import { isSameSite } from '../values/url.ts';

/** In bytes of visible text outside navigation, banners and dialogs. */
const MAX_EMPTY_CONTENT = 200;
const MAX_PROMPT_CONTENT = 2000;
/** Accept, reject and settings. */
const MAX_PROMPT_BUTTONS = 3;
/** Most languages borrow the word "cookie". The rest are the translations in common use. */
const CONSENT_TEXT =
  /cookie|\b(?:consent|gdpr|dsgvo|rgpd|tracking)|einwillig|zustimm|toestemming|samtyk|samtyck|eväste|çerez|ciasteczk|sütik|kakor|kapsler|slapuk|sīkdat|küpsis|kolačić|piškot|бисквитк|куки|쿠키|クッキー|คุกกี้|कुकी|עוגיות|تعريف الارتباط|کوکی/i;
/** Identifiers in markup are English on sites in any language. */
const CONSENT_IDENTIFIER = /consent|accept|agree|reject|decline|gdpr|cookie/i;
/** The label of a link that accepts or rejects, with at most two words before it, as in "Yes, I agree". */
const CONSENT_LABEL =
  /^(?:\S+ ){0,2}(?:j.|i )?(?:accept(?:er?|eren|era)?|agree|reject|decline|refuser?|akzeptieren|zustimmen|einverstanden|ablehnen|ac?e[pi]t(?:ar|o)|rechazar|rejeitar|(?:accett|rifiut)[ao]|akkoord|weigeren|godkänn|godta|hyväksy|akceptuję|souhlasím|elfogadom|kabul|αποδοχή|принять|согласен|отклонить)(?!\p{L})|同意|동의|接受|拒否|拒绝|거부/iu;
const MAX_LABEL_BYTES = 80;
/** In bytes of visible text between two links of one choice, such as " | " or " or ". */
const MAX_LINK_GAP = 8;
/** A page with more links after its prompt is a list. */
const MAX_PROMPT_LINKS = 6;
const CONSENT_PATH =
  /\/(?:\w+[-_])?(?:consent\w*|zustimmung|einwilligung|toestemming|cookie-?wall|privacy-?(?:gate|wall))(?:\/|$)/i;
const REFERRER_PARAMETER = /^(?:utm_|ref$|source$|src$|via$|q$)/i;

/**
 * Whether the page is only a consent prompt: its main controls are a choice, and it leads back to another URL or has
 * no other subject. A banner on a page with content is not the main control.
 */
export function isConsentInterstitial(page: Page): boolean {
  const { contentLength, hasArticle, asideText } = page.candidates;
  const isEmpty = contentLength <= MAX_EMPTY_CONTENT && !page.headline;
  const isMainControl = ({ flags }: ElementMatch) => isEmpty || !(flags & ElementFlag.aside);
  const markedButtons = page.all('button').filter(isMainControl);
  const canBePrompt = !hasArticle && contentLength <= MAX_PROMPT_CONTENT;
  if (markedButtons.length === 0 && !canBePrompt) return false;

  const url = new URL(page.url);
  const returnUrl = findReturnUrl(url);
  const isConsentPath = CONSENT_PATH.test(url.pathname);
  const texts = [...page.texts('heading'), ...page.texts('paragraph').take(2), isEmpty ? page.decode(asideText) : ''];
  const mentionsConsent = texts.some((text) => CONSENT_TEXT.test(text));
  // Every page has links, so unmarked ones count only on a short page about consent.
  const links = canBePrompt && mentionsConsent ? page.all('anchor').filter(isMainControl).filter(hasShortText) : [];
  const labeledLinks = links.filter((link) => CONSENT_LABEL.test(page.text(link).trim()));
  const choiceLinks = returnUrl || isConsentPath ? findChoiceLinks(page, links, returnUrl) : [];
  const buttons = [...new Set([...markedButtons, ...labeledLinks, ...choiceLinks])];
  if (buttons.length === 0) return false;

  const hasConsentButton = labeledLinks.length > 0 || markedButtons.some(hasConsentIdentifier);
  const isChoice = buttons.length >= 2 && page.all('textInput').length === 0 && contentLength <= MAX_PROMPT_CONTENT;
  const isDescribed =
    hasArticle || page.meta('og:description').length > 0 || page.candidates.structuredTags.image.length > 0;
  if (returnUrl) {
    if (mentionsConsent) return isChoice || hasConsentButton || !isDescribed;
    const isQuestion = buttons.length <= MAX_PROMPT_BUTTONS && page.all('paragraph').length > 0;
    return isChoice && (hasConsentButton || (!isDescribed && (isQuestion || page.all('form').length > 0)));
  }
  if (isConsentPath && !hasArticle) return isChoice;
  if (!isChoice || isDescribed) return false;
  if (page.all('returnInput').length > 0) return mentionsConsent || hasConsentButton;
  // Without a return URL, the text must open with the prompt and submit the choice.
  const hasPostForm = page.all('form').some(({ attributes }) => attributes.method?.toLowerCase() === 'post');
  const [opening = isEmpty ? page.decode(asideText) : ''] = page.texts('paragraph');
  return (
    CONSENT_TEXT.test(opening) && (hasPostForm || (hasConsentButton && !isEmpty && page.all('paragraph').length <= 2))
  );
}

function hasShortText({ text }: ElementMatch): boolean {
  return text.length <= MAX_LABEL_BYTES;
}

function hasConsentIdentifier({ attributes: { id, name, value, class: classes, href } }: ElementMatch): boolean {
  return CONSENT_IDENTIFIER.test(`${id} ${name} ${value} ${classes} ${href}`);
}

/** The `links` after a paragraph on consent that stand side by side, or pass on `returnUrl` in their query. */
function findChoiceLinks(page: Page, links: ElementMatch[], returnUrl: string | undefined): ElementMatch[] {
  const prompt = page
    .all('paragraph')
    .slice(0, 2)
    .find((paragraph) => CONSENT_TEXT.test(page.text(paragraph)));
  const following = links.filter(
    ({ position, flags }) => prompt && position > prompt.position && !(flags & ElementFlag.aside),
  );
  if (following.length > MAX_PROMPT_LINKS) return [];
  const isAdjacent = (first?: ElementMatch, second?: ElementMatch) =>
    first && second && second.position - first.position - first.text.trim().length <= MAX_LINK_GAP;
  return following.filter((link, index) => {
    const target = page.resolve(page.decode(link.attributes.href));
    if (returnUrl && target && findReturnUrl(new URL(target)) === returnUrl) return true;
    return isAdjacent(following[index - 1], link) || isAdjacent(link, following[index + 1]);
  });
}

/** The other URL of the site that the query of `url` names, to which an interstitial leads back. */
export function findReturnUrl(url: URL): string | undefined {
  return [...url.searchParams]
    .slice(0, 16)
    .filter(([name, value]) => /^(?:\/|https?:)/.test(value) && !REFERRER_PARAMETER.test(name))
    .map(([, value]) => URL.parse(value, url.href)?.href)
    .find((target) => target !== undefined && isSameSite(target, url.href));
}
