import type { TemplateSource } from '#contracts';

/** The variables and styles that all built-in templates share. `titleSizes` go from a short title to a long one. */
function defineTemplate(accent: string, titleSizes: [number, number, number], css: string, body: string) {
  const [large, medium, small] = titleSizes;
  return `{% liquid
  assign title = data.title | default: preview.title | default: preview.url
  unless title
    echo data.title
  endunless
  assign description = data.description | default: preview.description
  assign site = data.site | default: preview.siteName
  assign logo = data.logo | default: preview.icon.url
  assign image = data.image.src | default: data.image.url | default: data.image
  assign accent = data.accent | default: "${accent}"
  assign titleWidth = title | text_width
  if description or image
    assign titleWidth = titleWidth | plus: 18
  endif
  assign titleSize = ${small}
  if titleWidth < 18
    assign titleSize = ${large}
  elsif titleWidth < 36
    assign titleSize = ${medium}
  endif
%}<style>
  .card { --accent: ${accent}; --accent: {{ accent }}; display: flex; width: 100%; height: 100%; position: relative; overflow: hidden; box-sizing: border-box; }
  .column { display: flex; flex-direction: column; flex: 1; min-width: 0; box-sizing: border-box; }
  .main { display: flex; flex-direction: column; justify-content: center; flex: 1; gap: 20px; }
  .row { display: flex; align-items: center; gap: 20px; font-size: 30px; flex-shrink: 0; }
  .logo { height: 64px; max-width: 280px; object-fit: contain; border-radius: 12px; flex-shrink: 0; }
  .line { line-clamp: 1; text-overflow: ellipsis; min-width: 0; line-height: 1.4; }
  .site { font-weight: 650; }
  .title { font-size: {{ titleSize }}px; font-weight: 800; line-height: {{ title | line_height }}; line-clamp: {% if description %}3{% else %}4{% endif %}; text-overflow: ellipsis; text-wrap: balance; }
  .description { font-size: 30px; line-height: 1.4; line-clamp: 2; text-overflow: ellipsis; }
  .pill { padding: 8px 24px; border-radius: 40px; font-size: 28px; font-weight: 700; background: var(--accent); color: {{ accent | contrast_color }}; }
  .pill, .date { flex-shrink: 0; max-width: 560px; box-sizing: border-box; }
  ${css}
</style>
<div class="card" dir="{{ title | direction }}">${body}</div>`;
}

const createLine = (variable: string, className = '') =>
  `{% if ${variable} != blank %}<div class="line ${className}">{{ ${variable} }}</div>{% endif %}`;
const BRAND = `<img class="logo" src="{{ logo | default: '' }}">${createLine('site', 'site')}`;
const HEADING = `<div class="title" data-truncate="word">{{ title }}</div>
  {% if description %}<div class="description" data-truncate="word">{{ description }}</div>{% endif %}`;

const blogPost = defineTemplate(
  '#e4572e',
  [96, 72, 56],
  `.card { background: #fdfaf5; color: #1c1917; border-bottom: 20px solid var(--accent); }
  .column { padding: 56px 72px 44px; } .description, .byline { color: #6b625b; }
  .avatar { width: 56px; height: 56px; border-radius: 28px; object-fit: cover; }
  .author { color: #1c1917; font-weight: 600; } .photo { width: 400px; height: 100%; object-fit: cover; }`,
  `{% liquid
    assign authors = data.author | default: preview.author | compact
    capture author
      for person in authors
        echo person.name | default: person
        unless forloop.last
          echo ", "
        endunless
      endfor
    endcapture
  %}
  <div class="column"><div class="row">${BRAND}</div><div class="main">${HEADING}</div>
    <div class="row byline"><img class="avatar" src="{{ data.avatar | default: '' }}">${createLine('author', 'author')}
      {% if data.date != blank %}<div class="line date" dir="ltr">{{ data.date | date: "%b %-d, %Y" }}</div>{% endif %}</div>
  </div><img class="photo" src="{{ image | default: '' }}">`,
);

const docsPage = defineTemplate(
  '#2563eb',
  [88, 68, 54],
  `.card { background: #fff; color: #0f172a; } .column { padding: 56px 72px; } .description { color: #526077; }
  .sidebar { width: 220px; padding: 76px 40px; box-sizing: border-box; background: var(--accent); display: flex; flex-direction: column; gap: 30px; }
  .item { height: 16px; border-radius: 8px; background: #ffffff55; } .section { color: var(--accent); font-size: 30px; font-weight: 650; }`,
  `<div class="sidebar">{% assign widths = "100,70,85,100,60,80" | split: "," %}{% for width in widths %}
    <div class="item" style="width: {{ width }}%; {% if forloop.index == 4 %}background: #fff{% endif %}"></div>{% endfor %}</div>
  <div class="column"><div class="row">${BRAND}</div>
    <div class="main">${createLine('data.section', 'section')}${HEADING}</div></div>`,
);

const release = defineTemplate(
  '#7c5cff',
  [100, 76, 58],
  `.card { background: #0d0b1a; color: #fff; } .column { padding: 60px 80px; position: relative; } .description { color: #b9b4d6; }
  .ring { position: absolute; inset-inline-end: -220px; top: -300px; width: 560px; height: 560px; border-radius: 50%; border: 70px solid var(--accent); opacity: 0.3; }
  .bar { width: 160px; height: 12px; border-radius: 6px; background: var(--accent); }`,
  `<div class="ring"></div><div class="column"><div class="row">${BRAND}${createLine('data.version', 'pill')}</div>
    <div class="main">${HEADING}</div><div class="bar"></div></div>`,
);

const product = defineTemplate(
  '#0f9d7a',
  [80, 58, 46],
  `.card { background: #fff; color: #111827; } .column { padding: 56px 64px; } .description { color: #5b6472; font-size: 28px; }
  .stage { width: 460px; display: flex; align-items: center; justify-content: center; background: var(--accent); }
  .photo { width: 100%; height: 100%; object-fit: cover; } .pill { font-size: 36px; }
  .tile { width: 280px; height: 280px; border-radius: 64px; background: #fff; display: flex; align-items: center; justify-content: center; }
  .tile img { width: 190px; height: 190px; object-fit: contain; }`,
  `{% assign image = image | default: preview.image.url %}
  <div class="column"><div class="row">{% if image %}${BRAND}{% else %}${createLine('site', 'site')}{% endif %}</div>
    <div class="main">${HEADING}</div><div class="row">${createLine('data.price', 'pill')}</div></div>
  <div class="stage">{% if image %}<img class="photo" src="{{ image }}">
    {% elsif logo %}<div class="tile"><img src="{{ logo }}"></div>{% endif %}</div>`,
);

const event = defineTemplate(
  '#c2255c',
  [92, 68, 52],
  `.card { background: var(--accent); color: #1f1720; padding: 40px; }
  .column { background: #fff; border-radius: 28px; padding: 40px 88px; align-items: center; text-align: center; }
  .main { align-items: center; gap: 12px; } .row { max-width: 100%; } .description { color: #6a5f6b; line-clamp: 1; }
  .notch { position: absolute; top: 275px; width: 80px; height: 80px; border-radius: 40px; background: var(--accent); }`,
  `{% liquid
    # An ISO date or timestamp is formatted, and any other date is shown as it is written.
    assign date = data.date | default: "" | append: ""
    assign separator = date | slice: 10
    if separator == "T" or date.size == 10
      assign date = date | date: "%b %-d, %Y, %H:%M" | remove: ", 00:00"
    endif
  %}<div class="column"><div class="row">${BRAND}</div><div class="main">${HEADING}</div>
    <div class="row">${createLine('date', 'pill')}${createLine('data.location')}</div></div>
  <div class="notch" style="left: 0"></div><div class="notch" style="right: 0"></div>`,
);

const HTML_BY_NAME = { 'blog-post': blogPost, 'docs-page': docsPage, release, product, event };

export const BUILT_IN_TEMPLATES: ReadonlyMap<string, TemplateSource> = new Map(
  Object.entries(HTML_BY_NAME).map(([name, html]) => [name, { html, width: 1200, height: 630 }]),
);
