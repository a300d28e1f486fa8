export const STARTER_HTML = `<style>
  .card {
    display: flex;
    flex-direction: column;
    justify-content: space-between;
    height: 100%;
    padding: 80px;
    box-sizing: border-box;
    background: linear-gradient(135deg, #1e1b4b, #4338ca);
    color: #fff;
  }
  h1 { margin: 0; font-size: 96px; line-clamp: 3; }
  p { margin: 0; font-size: 36px; color: #c7d2fe; }
</style>
<div class="card">
  <h1>{{ data.title }}</h1>
  {% if data.site %}<p>{{ data.site }}</p>{% endif %}
</div>
`;

const SAMPLE_TEXTS = {
  en: {
    title: 'A field guide to tide pools',
    site: 'The Coast Journal',
    description: 'What lives between the tides, and when to look.',
    author: 'Mina Park',
    section: 'Guides',
    location: 'Busan',
    price: '$24',
  },
  ko: {
    title: '조수 웅덩이 관찰 안내서',
    site: '바닷가 저널',
    description: '밀물과 썰물 사이에 사는 생물과 관찰하기 좋은 때.',
    author: '박민아',
    section: '안내서',
    location: '부산',
    price: '24,000원',
  },
};

/** JSON with a value for each `data.NAME` in `html`, except for images and colors, which have defaults. */
export function createSampleData(html: string, language: string): string {
  const values: Record<string, string | null> = {
    ...SAMPLE_TEXTS[language === 'ko' ? 'ko' : 'en'],
    date: '2026-03-01',
    version: 'v2.0',
  };
  const names = new Set(Array.from(html.matchAll(/\bdata\.(\w+)/g), ([, name]) => name!));
  const entries = [...names].map((name) => [
    name,
    values[name] ?? (/^(logo|image|avatar|accent)$/.test(name) ? null : name),
  ]);
  return JSON.stringify(Object.fromEntries(entries), null, 2);
}
