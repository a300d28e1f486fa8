import { createApp, h, onMounted, ref } from 'vue';
import { setTag } from './tags.js';

createApp({
  setup() {
    const article = ref(null);
    onMounted(async () => {
      article.value = await (await fetch(`/api${location.search}`)).json();
      document.title = `${article.value.title} | Vue app`;
      for (const name of ['title', 'description', 'image']) setTag(`og:${name}`, article.value[name]);
    });
    return () =>
      article.value
        ? h('article', [
            h('h1', article.value.title),
            h('img', { src: article.value.image, width: 800 }),
            article.value.paragraphs.map((text) => h('p', text)),
          ])
        : h('p', 'Loading…');
  },
}).mount('#root');
