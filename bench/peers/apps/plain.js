import { setTag } from './tags.js';

const create = (tag, properties) => Object.assign(document.createElement(tag), properties);
const article = await (await fetch(`/api${location.search}`)).json();
document.title = article.title;
for (const name of ['title', 'description', 'image']) setTag(`og:${name}`, article[name]);
document
  .getElementById('root')
  .append(
    create('h1', { textContent: article.title }),
    create('img', { src: article.image, width: 800 }),
    ...article.paragraphs.map((textContent) => create('p', { textContent })),
  );
