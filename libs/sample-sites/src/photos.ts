import sharp from 'sharp';
import { MAX_ID, type PageOptions, type PhotoType } from './sample-path.ts';
import { CELLS_ACROSS, BARCODE_BITS, getBarcodeTops, addBarcode } from './barcode.ts';
import { paintIcon, paintScene, type Pixels, SCENE_COUNT } from './scenes.ts';

const JPEG_BLOCK = 16;
/** PNG and AVIF cannot be patched, so there are only this many photos of each. */
const ENCODED_PHOTOS = 6;

export const getPhotoSize = (large = false) => (large ? { width: 2400, height: 1600 } : { width: 1200, height: 630 });

/** The id in the barcode of a page's photo, for `hasExpectedBarcode`. */
export function getPhotoId({ id, type = 'jpeg' }: PageOptions & { id: number }): number {
  return type === 'jpeg' ? id : id % ENCODED_PHOTOS;
}

function encode({ data, width, height }: Pixels, type: PhotoType): Promise<Buffer> {
  const image = sharp(data, { raw: { width, height, channels: 3 } });
  if (type === 'avif') return image.avif({ quality: 60, effort: 0, chromaSubsampling: '4:2:0' }).toBuffer();
  return (type === 'png' ? image.png() : image.jpeg({ quality: 82, optimiseCoding: false })).toBuffer();
}

/**
 * Creates the JPEG of any id without encoding. Light and dark bars are equally far from gray, so their codes are
 * equally long: the files of the lowest and highest id differ only in those codes, and each id is a mix of the two.
 */
async function createJpegStamper(scene: Pixels): Promise<(id: number) => Buffer> {
  const [zeros, ones] = [await encode(addBarcode(scene, 0), 'jpeg'), await encode(addBarcode(scene, MAX_ID), 'jpeg')];
  const flips: number[] = [];
  for (let offset = 0; offset < zeros.length; offset++) {
    const difference = zeros[offset]! ^ ones[offset]!;
    for (let bit = 0; difference && bit < 8; bit++) if (difference & (128 >> bit)) flips.push(offset * 8 + bit);
  }
  const blockRows = (getBarcodeTops(scene).length * scene.width) / CELLS_ACROSS / JPEG_BLOCK;
  const flipsPerCell = flips.length / blockRows / BARCODE_BITS;
  if (zeros.length !== ones.length || !Number.isInteger(flipsPerCell)) {
    throw new Error('The JPEG encoder gave light and dark bars codes of different lengths. Expected equal lengths.');
  }
  return (id) => {
    const photo = Buffer.from(zeros);
    flips.forEach((flip, index) => {
      if ((id >> (Math.floor(index / flipsPerCell) % BARCODE_BITS)) & 1) photo[flip >> 3]! ^= 128 >> (flip & 7);
    });
    return photo;
  };
}

/** A `free` box, which AVIF readers skip and PNG readers never reach. It makes the bytes unique for each id. */
function appendTrailer(file: Buffer, id: number): Buffer {
  const box = Buffer.from('\0\0\0\x0cfree\0\0\0\0', 'latin1');
  box.writeUInt32BE(id, 8);
  return Buffer.concat([file, box]);
}

const cache = new Map<string, Promise<unknown>>();

function memoize<T>(key: string, create: () => Promise<T>): Promise<T> {
  if (!cache.has(key)) cache.set(key, create());
  return cache.get(key) as Promise<T>;
}

export const getIcon = (scene: number) => memoize(`icon ${scene}`, () => paintIcon(scene % SCENE_COUNT));

/** Without `id`, returns `plainScene` with no barcode. */
export async function getPhoto({ id, large = false, type = 'jpeg' }: PageOptions, plainScene = 0): Promise<Buffer> {
  const { width, height } = getPhotoSize(large);
  const scene = (id ?? plainScene) % SCENE_COUNT;
  const name = `${scene} ${width}`;
  const paint = () => paintScene(scene, width, height);
  if (id === undefined) return memoize(`plain ${name} ${type}`, async () => encode(await paint(), type));
  if (type === 'jpeg') return (await memoize(`stamp ${name}`, async () => createJpegStamper(await paint())))(id);
  const photoId = getPhotoId({ id, type });
  return appendTrailer(
    await memoize(`${photoId} ${name} ${type}`, async () => encode(addBarcode(await paint(), photoId), type)),
    id,
  );
}
