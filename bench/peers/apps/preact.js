// The held-out app: generic tags first, two API calls in sequence, the site's name as its h1, and no og:image.
import { h, render } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { setTag } from './tags.js';

function App() {
  const [article, setArticle] = useState(null);
  useEffect(() => {
    void fetch('/api?id=config')
      .then(() => fetch(`/api${location.search}`))
      .then(async (response) => setArticle(await response.json()));
  }, []);
  useEffect(() => {
    setTag('og:title', article?.title ?? 'The Preact Journal');
    setTag('og:description', article?.description ?? 'News and essays, every day.');
  }, [article]);
  const body = article && [
    h('h2', null, article.title),
    h('img', { src: article.image, width: 800 }),
    article.paragraphs.map((text) => h('p', null, text)),
  ];
  return h('main', null, h('h1', null, 'The Preact Journal'), body);
}

render(h(App), document.getElementById('root'));
