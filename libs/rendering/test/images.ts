import sharp, { type Sharp } from 'sharp';

export const svg = (width: number, height: number, body: string) =>
  Buffer.from(`<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}">${body}</svg>`);

const gradient = (id: string, ...colors: string[]) =>
  `<linearGradient id="${id}" x2="0" y2="1">${colors.map((color, at) => `<stop offset="${at / (colors.length - 1)}" stop-color="${color}"/>`).join('')}</linearGradient>`;

function ridge(width: number, height: number, level: number, phase: number, color: string): string {
  const points = Array.from({ length: 121 }, (_, step) => {
    const wave = [1, 2.3, 5.1, 11.7].reduce(
      (sum, pitch) => sum + Math.sin(step * pitch * 0.075 + phase * pitch) / pitch,
      0,
    );
    return `${(step * width) / 120},${(height * (level + 0.05 * wave)).toFixed(1)}`;
  });
  return `<polygon points="0,${height} ${points.join(' ')} ${width},${height}" fill="${color}"/>`;
}

/** Mountains at dusk. */
export function landscape(width: number, height: number): Sharp {
  const ridges = ['#d9778a', '#a85585', '#713f7d', '#422d66', '#211c45'].map((color, at) =>
    ridge(width, height, 0.5 + at * 0.085, 1 + at * 2.1, color),
  );
  const sun = (radius: number, opacity: number) =>
    `<circle cx="68%" cy="42%" r="${Math.min(width, height) * radius}" fill="#fff4d6" opacity="${opacity}"/>`;
  const sky = `${gradient('sky', '#4a4a9c', '#f08a7c', '#ffd59a', '#ffd59a', '#ffd59a')}<rect width="100%" height="100%" fill="url(#sky)"/>`;
  return sharp(svg(width, height, sky + sun(0.17, 0.2) + sun(0.11, 1) + ridges.join(''))).removeAlpha();
}

/** Two peaks, on `ground` or transparent. */
export function logo(side: number, foreground: string, ground = 'none'): Sharp {
  const mark = `<path transform="scale(${side / 100})" d="M12 76 40 24 56 54 66 38 88 76Z" fill="${foreground}"/>`;
  return sharp(svg(side, side, `<rect width="100%" height="100%" fill="${ground}"/>${mark}`));
}

/** Red, green, blue and yellow, in reading order: shows any rotation, flip or swap of channels. */
export function quadrants(width: number, height: number): Sharp {
  const fills = ['#d03030', '#30a040', '#3050c0', '#e0d030'];
  const cells = fills.map(
    (fill, at) => `<rect x="${(at % 2) * 50}%" y="${(at >> 1) * 50}%" width="50%" height="50%" fill="${fill}"/>`,
  );
  return sharp(svg(width, height, cells.join(''))).removeAlpha();
}

/** A few hundred bytes that would take minutes to draw. */
export const SLOW_SVG = svg(
  1200,
  1200,
  `<filter id="f"><feTurbulence baseFrequency="0.9" numOctaves="9"/><feMorphology radius="10"/></filter>${'<rect width="1200" height="1200" filter="url(#f)"/>'.repeat(400)}`,
);
