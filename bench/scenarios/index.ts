import type { Mode, Scenario } from '../bench.ts';
import { api } from './api.ts';
import { baselineBatch, baselineCold, baselineIdle, baselineStored } from './baseline.ts';
import { browser, browserIsolation, browserMemory } from './browser.ts';
import { cold, coldTls, dataOnly } from './cold.ts';
import { compat } from './compat.ts';
import { deadHost, deadUrls, drip, hugeBatch, silentNames, socketCap, combineLoads } from './background-loads.ts';
import { hostile } from './hostile.ts';
import { interfaces } from './interfaces.ts';
import { createIsolationScenario } from './isolation.ts';
import { listMemory, memory } from './memory.ts';
import { overload } from './overload.ts';
import { renditions } from './renditions.ts';
import { startUp } from './start-up.ts';
import { eviction, largeStore, migration, purge } from './store.ts';
import { stored } from './stored.ts';
import { templateBatch, templateIsolation, templates } from './templates.ts';
import { tracing } from './tracing.ts';
import { baselineVariants, sourceFormats } from './variant-ratios.ts';
import { variants } from './variants.ts';

interface Entry {
  description: string;
  run: Scenario;
  only?: Mode[];
  needsBaseline?: boolean;
}

export const SCENARIOS = new Map<string, Entry>(
  Object.entries({
    cold: { description: 'cold cards, beside two peers', run: cold },
    'cold-tls': { description: 'the same over TLS, with the photos on one CDN', run: coldTls },
    'data-only': { description: 'layout=none, beside got and metascraper', run: dataOnly },
    renditions: { description: 'a second rendition of a fresh page, beside a cold card', run: renditions },
    'baseline-cold': { description: 'cold cards, beside the baseline', run: baselineCold, needsBaseline: true },
    'baseline-stored': { description: 'stored reads, beside the baseline', run: baselineStored, needsBaseline: true },
    'baseline-batch': {
      description: 'accepting 10,000 URLs, beside the baseline',
      run: baselineBatch,
      needsBaseline: true,
    },
    'baseline-idle': {
      description: 'start-up time and idle memory, beside the baseline',
      run: baselineIdle,
      only: ['one-process'],
      needsBaseline: true,
    },
    compat: { description: "the compatible endpoints, beside summaly's own server", run: compat },
    'start-up': { description: 'linkcard URL, and each service until it is ready', run: startUp },
    dead: { description: '500 dead URLs a second', run: createIsolationScenario(deadUrls(500)) },
    'dead-high': {
      description: '1,000 dead URLs a second',
      run: createIsolationScenario(deadUrls(1000)),
      only: ['one-process'],
    },
    'socket-cap': { description: '100 dead URLs a second on 256 sockets', run: createIsolationScenario(socketCap) },
    'dead-host': { description: '2,000 URLs on one dead host', run: createIsolationScenario(deadHost) },
    'silent-names': { description: '500 names that get no DNS response', run: createIsolationScenario(silentNames) },
    drip: { description: '500 pages that drip', run: createIsolationScenario(drip) },
    stalled: {
      description: 'the last three at once',
      run: createIsolationScenario(combineLoads('Dead host, silent names and drips', deadHost, silentNames, drip)),
    },
    hostile: {
      description: 'the most expensive pages, images, PDFs and templates',
      run: createIsolationScenario(hostile),
    },
    batch: { description: 'healthy cards beside a batch of 10,000', run: createIsolationScenario(hugeBatch) },
    stored: { description: 'stored cards beside bare Fastify, and among a million', run: stored },
    'large-store': { description: 'list, search, status and a read, at a million cards', run: largeStore },
    purge: { description: 'healthy cards during a purge of 100,000', run: purge },
    eviction: { description: 'healthy cards during an eviction of about 100,000', run: eviction },
    migration: { description: 'the migration of a million cards from format 1', run: migration },
    tracing: { description: 'tracing on against off', run: tracing },
    variants: { description: 'other layouts, formats, sources and sizes', run: variants, only: ['one-process'] },
    'source-formats': {
      description: 'PNG and AVIF sources, beside sharp alone',
      run: sourceFormats,
      only: ['one-process'],
    },
    'baseline-variants': {
      description: 'no image, WebP and PNG, beside the baseline',
      run: baselineVariants,
      only: ['one-process'],
      needsBaseline: true,
    },
    browser: { description: 'single-page apps and screenshots, beside two peers', run: browser, only: ['one-process'] },
    'browser-isolation': {
      description: 'static cards while the browser is saturated',
      run: browserIsolation,
      only: ['one-process'],
    },
    'browser-memory': {
      description: 'memory through 1,000 pages in the browser',
      run: browserMemory,
      only: ['one-process'],
    },
    templates: { description: 'template images over HTTP, beside @vercel/og', run: templates, only: ['one-process'] },
    'template-batch': {
      description: '1,000 posts, beside satori and resvg',
      run: templateBatch,
      only: ['one-process'],
    },
    'template-isolation': {
      description: 'templates beside one that always times out',
      run: templateIsolation,
      only: ['one-process'],
    },
    interfaces: {
      description: 'each feature through the API, the client, the library and the command',
      run: interfaces,
    },
    api: { description: 'batches, events and the web page', run: api },
    overload: { description: 'ten times the load that it can serve, and recovery', run: overload },
    memory: { description: 'memory through 20,000 cards', run: memory, only: ['one-process'] },
    'list-memory': {
      description: 'memory of linkcard batch through 50,000 URLs',
      run: listMemory,
      only: ['one-process'],
    },
  } satisfies Record<string, Entry>),
);
