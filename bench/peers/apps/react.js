import { createElement as h, useEffect, useState } from 'react';
import { createRoot } from 'react-dom/client';

function Article() {
  const [article, setArticle] = useState(null);
  useEffect(() => void fetch(`/api${location.search}`).then(async (response) => setArticle(await response.json())), []);
  if (!article) return h('p', null, 'Loading…');
  return h(
    'article',
    null,
    // React moves these into the head.
    ...['title', 'description', 'image'].map((name) => h('meta', { property: `og:${name}`, content: article[name] })),
    h('h1', null, article.title),
    h('img', { src: article.image, width: 800 }),
    ...article.paragraphs.map((text) => h('p', null, text)),
  );
}

createRoot(document.getElementById('root')).render(h(Article));
