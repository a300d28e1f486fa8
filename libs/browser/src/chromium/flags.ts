import { MIB } from '#config';
import type { BrowserSettings } from '../settings.ts';

/** Chromium sends loopback traffic around a proxy unless this is its bypass list. */
export const PROXY_BYPASS_LIST = '<-loopback>';

/** These leave a job's proxy as the only route to the network. */
const NETWORK_FLAGS = [
  // Traffic outside a job's context, such as Chromium's own, goes to a proxy whose name never resolves.
  '--proxy-server=socks5://none.invalid:1',
  `--proxy-bypass-list=${PROXY_BYPASS_LIST}`,
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
  '--disable-quic',
  // The headless shell obeys only the first, and full Chromium only the second.
  '--force-webrtc-ip-handling-policy=disable_non_proxied_udp',
  '--webrtc-ip-handling-policy=disable_non_proxied_udp',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

const DISABLED_FEATURES = [
  // These use multicast DNS or local discovery, which no proxy carries.
  'WebRtcHideLocalIpsWithMdns',
  'MediaRouter',
  // These start renderer processes that a single page load never uses.
  'SpareRendererForSitePerProcess',
  'BackForwardCache',
  'ProactivelySwapBrowsingInstance',
  'RenderDocument',
  'Translate',
  'OptimizationHints',
  // This compiles a list of URL patterns for each new context, whose cache is never shared.
  'CacheSharingForPervasiveResources',
  // Handing a page's resources to other threads costs more CPU than processing them on the main thread.
  'BackgroundResourceFetch',
  'PrecompileInlineScripts',
  'ScriptStreaming',
  'ThreadedBodyLoader',
  'ThreadedPreloadScanner',
];

const FRAME_CONTROL_FLAGS = [
  '--run-all-compositor-stages-before-draw',
  // A compositor animation starts at the first frame that is drawn, so a screenshot would show its first keyframe.
  '--disable-threaded-animation',
];

export function getFlags(
  { sandbox, maxMemoryBytes }: BrowserSettings,
  profileDirectory: string,
  hasFrameControl: boolean,
): string[] {
  return [
    '--headless',
    '--remote-debugging-pipe',
    `--user-data-dir=${profileDirectory}`,
    // Keeps the unused default context in memory. On disk, its fsync calls would compete with the database's.
    '--incognito',
    ...(sandbox ? [] : ['--no-sandbox']),
    ...NETWORK_FLAGS,
    ...(hasFrameControl ? FRAME_CONTROL_FLAGS : []),
    `--disable-features=${DISABLED_FEATURES.join()}`,
    // On Linux that process has no sandbox either, so it only costs CPU.
    '--enable-features=NetworkServiceInProcess2',
    `--js-flags=--max-old-space-size=${Math.floor(maxMemoryBytes / MIB)}`,
    // The code cache is discarded with its context.
    '--v8-cache-options=none',
    '--block-new-web-contents',
    '--deny-permission-prompts',
    '--disable-breakpad',
    // Otherwise a large image with decoding=async is missing from the first frame, which may be the screenshot.
    '--disable-checker-imaging',
    '--disable-dev-shm-usage',
    '--disable-extensions',
    '--disable-gpu',
    '--force-color-profile=srgb',
    '--hide-scrollbars',
    '--mute-audio',
    '--no-first-run',
    '--no-startup-window',
  ];
}
