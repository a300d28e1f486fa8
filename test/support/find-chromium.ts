import { spawnSync } from 'node:child_process';

/** The headless shell comes first, because it needs less CPU time for each page. */
const COMMANDS = ['chromium-headless-shell', 'chromium', 'chromium-browser', 'google-chrome'];

/** Returns the path of Chromium's executable, or '' if there is none. */
export function findChromium(): string {
  const script = COMMANDS.map((name) => `command -v ${name}`).join(' || ');
  return process.env.CHROMIUM_PATH ?? spawnSync('sh', ['-c', script], { encoding: 'utf8' }).stdout.trim();
}
