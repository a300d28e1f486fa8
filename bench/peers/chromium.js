import { execFileSync } from 'node:child_process';

export const VIEWPORT = { width: 1280, height: 800 };

export const executablePath =
  process.env.CHROMIUM_PATH ?? execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim();

/** The peers run without a sandbox, as their recipes do under root, and can reach only loopback. */
export const EXTRA_ARGS = [
  '--no-sandbox',
  '--disable-quic',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
];
