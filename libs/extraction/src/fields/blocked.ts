import type { Page } from '../page.ts';
import { ElementFlag } from '../scan/element-flags.ts';
import { findReturnUrl, isConsentInterstitial } from './consent.ts';
import { splitRawTitle } from './title-parts.ts';

/** In bytes of visible text. A longer page is not an interstitial, whatever its title. */
const MAX_INTERSTITIAL_TEXT = 2500;
const MAX_CONSENT_TEXT = 8000;
const MAX_BARE_TEXT = 600;

const createFullMatchPattern = (...phrases: string[]) => new RegExp(`^(?:${phrases.join('|')})[.…!?]*$`, 'i');
const CHALLENGE_TITLE = createFullMatchPattern(
  'just a moment|one moment,? please|one more step|attention required|pardon our interruption|client challenge',
  'access (?:to this page has been )?denied|request (?:rejected|blocked)|(?:sorry, )?you(?: have|.ve) been blocked',
  '(?:robot|bot|security|browser|human|captcha) (?:check(?:point)?|verification|challenge)(?: required)?|captcha|ddos-guard',
  'are you (?:a )?(?:robot|human)|robot or human|verification required|making sure you.re not a bot',
  '(?:please )?(?:verify(?:ing)?|confirm|prove) (?:that )?you(?: are|.re) (?:a human|human|not a (?:ro)?bot)',
  '(?:checking|verifying) (?:your browser|your connection|if the site connection).{0,60}',
  'nur einen moment|un instant|un momento|um momento|잠시만 기다리십시오|しばらくお待ちください|请稍候|安全验证|один момент',
);
const CHALLENGE_TEXT =
  /^\W*(?:please )?(?:enable (?:javascript and cookies to continue|js and disable any ad ?blocker)|(?:verify|confirm) (?:that )?you are (?:a )?human|checking your browser before|our systems have detected unusual traffic|complete the (?:security check|captcha))/i;
const SIGN_IN_TITLE = createFullMatchPattern(
  '(?:please |you must |member |user |account )?(?:log|sign)[ -]?(?:in|on)(?:(?:to| to| with| or| and| required| page|,) ?.{0,50})?',
  'sign up|authentication required|anmelden|anmeldung|einloggen|connexion|se connecter|iniciar sesión|entrar|accedi',
  'inloggen|вход|войти|로그인|ログイン|登录|登入',
);
const SIGN_IN_PATH = /\/(?:log[-_]?in|sign[-_]?in|sign[-_]?on|sso|authwall|servicelogin)(?:[/.]|$)/i;
const CONSENT_TITLE = createFullMatchPattern(
  '(?:before you continue|bevor (?:sie|du) (?:zu|fortf|weiter)|avant d.accéder à|antes de ir a).{0,40}',
  '(?:cookie|privacy) (?:consent|wall|gate)|consent(?: required)?|we value your privacy|your privacy choices',
);
const CONSENT_URL = /^https?:\/\/(?:consent\.|[^?#]*\/(?:cookie-?)?(?:consent|cookiewall)\/?\?)/i;

/** Whether the page is an interstitial: a bot challenge, a sign-in form or a consent prompt. */
export function isBlocked(page: Page): boolean {
  const { textLength } = page.candidates;
  if (textLength > MAX_CONSENT_TEXT || isArticle(page)) return false;
  const titles = getTitleParts([...page.texts('title')].slice(0, 1));
  const [openGraphTitle] = page.meta('og:title');
  // A sign-in page may declare the protected content in `og:title`.
  const names = openGraphTitle ? getTitleParts([openGraphTitle]) : titles;
  const titleMatches = (pattern: RegExp) => names.some((name) => pattern.test(name));
  if (titleMatches(CONSENT_TITLE) || (!openGraphTitle && CONSENT_URL.test(page.url))) return true;
  if (isConsentInterstitial(page)) return true;
  if (textLength > MAX_INTERSTITIAL_TEXT) return false;

  const hasDescription = page.meta('og:description', 'description').length > 0;
  const hasChallengeMarker = page.all('challenge').length > 0;
  if (titleMatches(CHALLENGE_TITLE) && (hasChallengeMarker || !openGraphTitle || !hasDescription)) return true;
  const isSignInPath = SIGN_IN_PATH.test(URL.parse(page.url)?.pathname ?? '');
  const hasPassword = page.all('password').length > 0;
  if (
    titleMatches(SIGN_IN_TITLE)
      ? hasPassword || isSignInPath || (!hasDescription && textLength < MAX_BARE_TEXT)
      : hasPassword && isSignInPath
  )
    return true;
  if (!openGraphTitle && isSignInGate(page)) return true;
  if (openGraphTitle || hasDescription || textLength > MAX_BARE_TEXT) return false;

  const lines = [...page.texts('heading'), ...page.texts('paragraph')].map((line) => line.trim());
  const asksToSignIn =
    hasPassword && getTitleParts([...page.texts('heading')].slice(0, 1)).some((line) => SIGN_IN_TITLE.test(line));
  return hasChallengeMarker || asksToSignIn || lines.some((line) => CHALLENGE_TEXT.test(line));
}

/** A sign-in form in any language: the password field is in the content, and the URL leads back to another page. */
function isSignInGate(page: Page): boolean {
  const hasMainPassword = page.all('password').some(({ flags }) => !(flags & (ElementFlag.aside | ElementFlag.hidden)));
  return hasMainPassword && !page.candidates.hasArticle && findReturnUrl(new URL(page.url)) !== undefined;
}

function isArticle(page: Page): boolean {
  return page.meta('article:published_time').length > 0 || page.jsonLd.getSubjectValues('datePublished').length > 0;
}

/** Splits "Log in | Site". A part before a colon is omitted, because "CAPTCHA: a history" is a headline. */
function getTitleParts(titles: string[]): string[] {
  return titles.flatMap((title) => {
    const parts = splitRawTitle(title);
    return parts.filter((_, index) => parts[index + 1]?.after !== ':').map(({ text }) => text);
  });
}
