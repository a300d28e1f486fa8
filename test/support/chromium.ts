import { chromium } from 'playwright-core';
import { findChromium } from './find-chromium.ts';

/** A headless Chromium that can reach only this machine. */
export function launchChromium() {
  return chromium.launch({
    executablePath: findChromium(),
    args: ['--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
  });
}
