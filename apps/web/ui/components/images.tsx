import { useEffect, useMemo } from 'preact/hooks';
import type { InlineImage } from '#contracts';

/** The content security policy allows `blob:` URLs, and no `data:` URLs. */
export function BlobImage({ blob, ...attributes }: { blob: Blob; alt: string; width?: number; height?: number }) {
  const url = useMemo(() => URL.createObjectURL(blob), [blob]);
  useEffect(() => () => URL.revokeObjectURL(url), [url]);
  return <img class="rendered" src={url} {...attributes} />;
}

export function Base64Image({ image, alt }: { image: InlineImage; alt: string }) {
  const blob = useMemo(() => {
    const bytes = Uint8Array.from(atob(image.base64), (character) => character.charCodeAt(0));
    return new Blob([bytes], { type: `image/${image.format}` });
  }, [image]);
  return <BlobImage blob={blob} alt={alt} width={image.width} height={image.height} />;
}
