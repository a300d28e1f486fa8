// prettier-ignore
const EXTENSION_TYPES = new Map(Object.entries({
  mp4: 'video/mp4', m4v: 'video/mp4', webm: 'video/webm', mov: 'video/quicktime', ogv: 'video/ogg',
  mkv: 'video/x-matroska', avi: 'video/x-msvideo',
  mp3: 'audio/mpeg', m4a: 'audio/mp4', aac: 'audio/aac', ogg: 'audio/ogg', oga: 'audio/ogg', opus: 'audio/ogg',
  wav: 'audio/wav', flac: 'audio/flac',
  m3u8: 'application/vnd.apple.mpegurl', mpd: 'application/dash+xml', swf: 'application/x-shockwave-flash',
}));

/** The type of video or audio that the extension of `fileName` implies. */
export function getMediaTypeByExtension(fileName: string): string | undefined {
  return EXTENSION_TYPES.get(/\.(\w+)$/.exec(fileName)?.[1]?.toLowerCase() ?? '');
}
