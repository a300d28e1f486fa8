import { SettingError } from '#config';
import { normalizeUrl, readRequestSettings, type TemplateData, toRequestUrl } from '#contracts';
import { UsageError } from '../errors.ts';
import { readRenderFlags, type RenderFlags } from '../render-flags.ts';
import { createCliClient, readApiKey } from '../settings.ts';
import { readDataFlag } from '../template-flags.ts';
import { print } from '../terminal.ts';

export interface SignFlags extends RenderFlags {
  server?: string;
  expires?: string;
  template?: string;
  data?: string;
}

const UNIT_SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400 };

export function run(input: string | undefined, flags: SignFlags): void {
  if ((input ?? flags.template) === undefined) throw new UsageError('sign requires a URL or --template.');
  if (input !== undefined) normalizeUrl(input, readRequestSettings(process.env).maxUrlLength);
  const url = input === undefined ? null : toRequestUrl(input);
  const renderOptions = readRenderFlags(flags);
  if (renderOptions.layout === 'none') throw new UsageError('--layout none has no image to link to.');
  if (flags.template !== undefined && (flags.width ?? flags.height)) {
    throw new UsageError('--width and --height have no effect on a stored template, which has its own size.');
  }
  const expiresAt = flags.expires === undefined ? undefined : parseExpiry(flags.expires);
  const key = readApiKey(process.env);
  if (!key) throw new SettingError('LINKCARD_API_KEY', "must be set to one of the server's keys, without its name");

  const passedOptions = Object.fromEntries(Object.entries(renderOptions).filter(([name]) => name in flags));
  const options = {
    ...passedOptions,
    template: flags.template,
    data: readDataFlag(flags.data) as TemplateData,
    expiresAt,
  };
  print(createCliClient(flags.server, key, '').signedLink(url, options));
}

function parseExpiry(duration: string): Date {
  const [, count, unit] = /^([1-9]\d{0,6})\s*([smhd])$/i.exec(duration.trim()) ?? [];
  if (!unit) throw new UsageError('--expires: must be a duration such as 90s, 15m, 12h or 30d');
  return new Date(Date.now() + Number(count) * UNIT_SECONDS[unit.toLowerCase()]! * 1000);
}
