import { readdirSync, readFileSync } from 'node:fs';
import { Browser, type BrowseOptions, readBrowserSettings } from '#browser';
import { createEmptyPreview, renderOptionsSchema } from '#contracts';

/** A browser that may reach 127.0.0.1 only. */
export function createTestBrowser(env = {}) {
  const defaults = { LINKCARD_ALLOW_NETWORKS: '127.0.0.1', LINKCARD_BROWSER_TIMEOUT_SECONDS: '25' };
  const browser = new Browser(readBrowserSettings({ ...defaults, ...env }));
  const browse = (url: string, options = {}, browseOptions?: BrowseOptions) =>
    browser.browse(
      {
        url,
        language: 'en',
        renderOptions: renderOptionsSchema.parse(options),
        preview: { ...createEmptyPreview(url), title: 'App' },
        sourceImage: null,
        icon: null,
        pictureFailed: false,
        isFile: false,
        timings: {},
        ...options,
      },
      browseOptions,
    );
  return { browse, close: () => browser.close() };
}

/** The running processes of the Chromium instances that `parentId` started, or of the given process groups. */
export function listChromiumProcesses(parentId = process.pid, knownGroups: number[] = []) {
  const processes = readdirSync('/proc').flatMap((name) => {
    try {
      const [state, parent, group] = readFileSync(`/proc/${name}/stat`, 'latin1').split(') ').at(-1)!.split(' ');
      const command = readFileSync(`/proc/${name}/cmdline`, 'latin1');
      return state === 'Z' ? [] : { pid: Number(name), parent: Number(parent), group: Number(group), command };
    } catch {
      return [];
    }
  });
  const leaders = processes.filter(({ parent, command }) => parent === parentId && command.includes('--headless'));
  const groups = [...knownGroups, ...leaders.map(({ pid }) => pid)];
  return processes.filter(({ group }) => groups.includes(group));
}
