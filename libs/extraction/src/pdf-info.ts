import { isUtf8 } from 'node:buffer';
import type { Preview } from '#contracts';
import { cleanText, MAX_LENGTH } from './values/text.ts';

/** Matches a text that consists only of `words`, numbers and separators. */
const createOnlyWordsPattern = (...words: string[]) => new RegExp(`^\\(?(?:(?:${words.join('|')})[ \\d)-]*)+$`, 'iu');

const DEFAULT_TITLE = createOnlyWordsPattern(
  'untitled|no title|unbenannt|sans titre|sin título|без названия|無題|제목 없음|do[ck]umento?|layout',
  'slide|folie|diapositiv[ae]|слайд|スライド|슬라이드|幻灯片|powerpoint|(?:standard )?d[eio] ',
  'pr[eéä]sentation|presentación|presentazione|presentatie|apresentação|презентация|プレゼンテーション|프레젠테이션|演示文稿',
);
/** The name of the file that the PDF was exported from. */
const SOURCE_FILE =
  /^microsoft (?:word|powerpoint|excel) - |\.(?:docx?|pptx?|xlsx?|od[pst]|rtf|hwpx?|indd|qx[dp]|cdr|psd|dvi|tex|pdf)$/i;
const DEFAULT_AUTHOR = createOnlyWordsPattern(
  'admin|administra[dt]or|administrateur|администратор|owner|unknown|anonymous|windows|microsoft office|d[eio] ',
  'user|benutzer|anwender|utilisateur|usu[aá]rio|utente|gebruiker|пользователь|ユーザー|사용자|用户',
);
/** The characters of bytes 0x80 to 0xA0 in PDFDocEncoding. PDFium returns NUL for both 0x9F and 0xAD. */
const PDF_DOC_CHARACTERS = '•†‡…—–ƒ⁄‹›−‰„“”‘’‚™ﬁﬂŁŒŠŸŽıłœšž\0€';

/** Applies the title and author of a PDF's Info dictionary, unless they are an authoring tool's defaults. */
export function mergePdfInfo(preview: Preview, info: { title: string; author: string }): Preview {
  const title = cleanText(repairUtf8(info.title), MAX_LENGTH.title);
  const author = cleanText(repairUtf8(info.author), MAX_LENGTH.name);
  return {
    ...preview,
    title: title && !DEFAULT_TITLE.test(title) && !SOURCE_FILE.test(title) ? title : preview.title,
    author: author && !DEFAULT_AUTHOR.test(author) ? author : null,
  };
}

/** Some generators write UTF-8 without a BOM, which is read as PDFDocEncoding. Null if that lost a byte of `text`. */
function repairUtf8(text: string): string | null {
  const latin1 = text.replace(/[^ -\xff]/g, (character) => {
    const index = PDF_DOC_CHARACTERS.indexOf(character);
    return index < 0 ? character : String.fromCharCode(0x80 + index);
  });
  const bytes = Buffer.from(latin1, 'latin1');
  if (/[\u0100-\uffff]/.test(latin1) || !isUtf8(bytes)) return text;
  return text.includes('\0') ? null : bytes.toString();
}
