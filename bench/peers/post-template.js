import { fonts, SIZE } from './common.js';

const box = (style, children) => ({ type: 'div', props: { style: { display: 'flex', ...style }, children } });
const image = (src, style) => ({ type: 'img', props: { src, style } });

export const OPTIONS = { ...SIZE, fonts };

/** The element tree of the template in bench/scenarios/templates.ts. `avatar` and `photo` are data URLs. */
export function createPost({ title, author, avatar, photo }) {
  const background = photo ? {} : { backgroundImage: 'linear-gradient(135deg, #1e3a8a, #7c3aed)' };
  return box({ ...SIZE, position: 'relative', color: '#fff', ...background }, [
    photo && image(photo, { position: 'absolute', ...SIZE }),
    box({ ...SIZE, padding: 80, flexDirection: 'column', justifyContent: 'space-between' }, [
      box({ fontSize: 68, fontWeight: 700, lineHeight: 1.2 }, title),
      box({ alignItems: 'center', gap: 24, fontSize: 32 }, [
        image(avatar, { width: 96, height: 96, borderRadius: 48 }),
        author,
      ]),
    ]),
  ]);
}
