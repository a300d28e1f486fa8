import type { ImageError } from '#contracts';
import type { ErrorData } from '../service/client.ts';

const CARD_ERRORS: Record<ImageError['code'], string> = {
  timeout: '사이트가 제시간에 응답하지 않았습니다.',
  unreachable: '사이트에 연결할 수 없습니다.',
  dns_failure: '사이트 이름을 찾을 수 없습니다.',
  tls_failure: '보안 연결에 실패했습니다.',
  forbidden_address: '공개 주소가 아닙니다. LINKCARD_ALLOW_NETWORKS로 허용할 수 있습니다.',
  forbidden_host: '차단 목록에 있는 호스트입니다.',
  http_error: '사이트가 오류로 응답했습니다.',
  invalid_response: '사이트의 응답을 읽을 수 없습니다.',
  too_many_redirects: '리디렉션이 너무 많습니다.',
  blocked: '봇 확인, 로그인 또는 동의 화면에 막혔습니다.',
  disallowed_by_robots: 'robots.txt가 허용하지 않는 페이지입니다.',
  browser_unavailable: '브라우저를 사용할 수 없습니다.',
  browser_failed: '브라우저가 페이지를 열지 못했습니다.',
  overloaded: '서비스가 바쁩니다. 잠시 후 다시 시도하세요.',
  template_error: '템플릿을 렌더링하지 못했습니다.',
  internal_error: '서비스 내부에서 오류가 났습니다.',
  unsupported_image: '지원하지 않는 이미지 형식입니다.',
  corrupt_image: '이미지 파일이 손상되었습니다.',
  image_too_large: '이미지가 너무 큽니다.',
  decode_limit: '이미지를 디코딩하다 시간 또는 메모리 한도를 넘었습니다.',
};

const REQUEST_ERRORS: Record<string, string> = {
  invalid_request: '요청이 올바르지 않습니다.',
  invalid_url: '올바른 웹 주소가 아닙니다.',
  unsupported_option: '지원하지 않는 옵션입니다.',
  unauthorized: '키가 없거나 올바르지 않습니다.',
  forbidden: '이 요청을 보낼 권한이 없습니다.',
  invalid_signature: '서명이 올바르지 않거나 만료되었습니다.',
  not_found: '대상을 찾을 수 없습니다.',
  no_image: '이 페이지에는 이미지가 없습니다.',
  body_too_large: '요청 본문이 너무 큽니다.',
  unsupported_media_type: '본문은 JSON이어야 합니다.',
  rate_limited: '요청 한도를 넘었습니다.',
  too_many_unfinished: '미완료 카드가 너무 많습니다.',
  not_ready: '서비스가 아직 준비되지 않았습니다.',
  store_unavailable: '저장소에 연결할 수 없습니다.',
  store_full: '저장소의 디스크가 가득 찼습니다.',
};

/** The page's own errors, whose English message has no further detail. */
const PAGE_ERRORS: Record<string, string> = {
  offline: '서비스가 응답하지 않습니다.',
  key_rejected: '키가 거부되었습니다.',
};

/** Messages whose details are translated. `$1` is the pattern's first group. */
const DETAILS: [RegExp, string][] = [
  [/responded with status (\d+)/, '서버가 상태 코드 $1(으)로 응답했습니다.'],
  [/must start with http/, '주소는 http:// 또는 https://로 시작해야 합니다.'],
  [/^language: /, '언어는 en이나 ko-KR 같은 언어 태그여야 합니다.'],
  [/^host: must be/, '호스트는 example.com처럼 스킴, 포트, 경로 없이 입력하세요.'],
  [/^name: must be/, '이름은 영문자나 숫자로 시작하고, 영문자, 숫자, 점, 하이픈, 밑줄로 된 100자 이하여야 합니다.'],
  [/^(?:width|height): /, '너비와 높이는 16에서 2400 사이의 정수여야 합니다.'],
  [/undefined variable: (\S+)/, '정의되지 않은 변수입니다: $1'],
  [/undefined filter: (\S+)/, '정의되지 않은 필터입니다: $1'],
  [/tag "(.*)" not found/, '알 수 없는 태그입니다: $1'],
  [/(?:tag|output) (.*) not closed/, '태그가 닫히지 않았습니다: $1'],
  [/(asset:[\w.-]*\w).*no asset of that name/, '그런 이름의 파일이 없습니다: $1'],
  [/CSS syntax error: (.*)/, 'CSS 구문 오류: $1'],
];

const WARNINGS: [RegExp, string][] = [
  [/^The element (.*) is not supported/, '지원하지 않는 요소입니다: $1'],
  [/^The CSS rule (.*) is not supported/, '지원하지 않는 CSS 규칙입니다: $1'],
  [/^The CSS property (\S+) does not support the value (".*")/, 'CSS 속성 $1에 쓸 수 없는 값입니다: $2'],
  [/^The CSS \w+ (.*?) (?:is not supported|was ignored)/, '지원하지 않는 CSS를 무시했습니다: $1'],
  [/^No font has (".*")/, '이 글자가 있는 글꼴이 없습니다: $1'],
];

function translate(message: string, patterns: [RegExp, string][]): string | undefined {
  const [pattern, text] = patterns.find(([candidate]) => candidate.test(message)) ?? [];
  return pattern?.exec(message)![0].replace(pattern, text!);
}

export function describeError({ code, message, line, column }: ErrorData) {
  const exact = PAGE_ERRORS[code] ?? translate(message, DETAILS);
  const summary = CARD_ERRORS[code as ImageError['code']] ?? REQUEST_ERRORS[code] ?? '오류가 났습니다.';
  return {
    text: `${line ? `${line}행 ${column}열: ` : ''}${exact ?? summary}`,
    isSummary: exact === undefined || /https?:\/\/\w/.test(message),
  };
}

export function describeWarning(warning: string): string {
  return translate(warning, WARNINGS) ?? `렌더링에서 무시된 부분이 있습니다: ${warning}`;
}
