import type { TemplateData } from '#contracts';
import type { ErrorData } from '../service/client.ts';

const getLineAt = (text: string, offset: number) => text.slice(0, offset).split('\n').length;

/** An error that has no position, as in an asset's name, quotes the source. */
export function findErrorLine(html: string, { code, line, message }: ErrorData): number | undefined {
  if (line || code !== 'template_error') return line;
  const quotation = (/asset:[\w.-]+/.exec(message)?.[0] ?? /"(.+)"/.exec(message)?.[1])?.split('{{')[0];
  const offset = quotation ? html.indexOf(quotation) : -1;
  return offset < 0 ? undefined : getLineAt(html, offset);
}

/** `data` is undefined unless `text` is blank or a JSON object. */
export function parseSampleData(text: string): { data?: TemplateData; errorLine?: number } {
  try {
    const data: unknown = JSON.parse(text.replace(/^\ufeff/, '').trimEnd() || '{}');
    return data && typeof data === 'object' && !Array.isArray(data) ? { data: data as TemplateData } : { errorLine: 1 };
  } catch (error) {
    return { errorLine: findJsonErrorLine(text, error as Error) };
  }
}

/** Not every `SyntaxError` has a position. The error is then in the first line whose prefix gives the same message. */
function findJsonErrorLine(text: string, { message }: Error): number {
  const reportedLine = /\bline (\d+)/.exec(message)?.[1];
  if (reportedLine) return Number(reportedLine);
  const lines = text.trimEnd().split('\n');
  const index = lines.findIndex((_, end) => {
    try {
      JSON.parse(lines.slice(0, end + 1).join('\n'));
      return false;
    } catch (error) {
      return (error as Error).message.split(',')[0] === message.split(',')[0];
    }
  });
  return index < 0 ? lines.length : index + 1;
}
