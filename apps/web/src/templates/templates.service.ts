import { hash } from 'node:crypto';
import { Injectable, type OnApplicationShutdown } from '@nestjs/common';
import {
  type Asset,
  type CardOptions,
  MAX_ASSET_BYTES,
  type TemplateJob,
  resourceNameSchema,
  type SavedTemplate,
  type Template,
  type TemplateData,
  type TemplateList,
  type TemplateReference,
  type TemplateSource,
} from '#contracts';
import { BUILT_IN_TEMPLATES, selectAssetNames, TemplateError, TemplateRenderer } from '#templates';
import type { RequestContext } from '../auth/request-context.ts';
import { ProblemException } from '../http/problem.exception.ts';
import { type FileInfo, TemplateRepository } from './template.repository.ts';

const MAX_FILES_PER_KIND = 1000;

export type ReferenceFactory = (data: TemplateData) => Promise<TemplateReference>;

const hashJson = (value: unknown) => hash('sha256', JSON.stringify(value), 'base64url').slice(0, 22);
const toAsset = ({ name, content_type, size }: FileInfo): Asset => ({ name, contentType: content_type, size });
const createNotFound = (kind: string) => new ProblemException('not_found', `There is no ${kind} of that name.`);

@Injectable()
export class TemplatesService implements OnApplicationShutdown {
  constructor(
    private readonly files: TemplateRepository,
    /** Only checks uploads, in child processes. Renderers render. */
    private readonly checker: TemplateRenderer,
  ) {}

  async putTemplate(client: string, name: string, source: TemplateSource): Promise<SavedTemplate> {
    await this.assertCanStore(client, 'template', name);
    const warnings = await this.checker.checkTemplate(client, name, source).catch(toInvalidRequest);
    await this.files.save(client, 'template', name, Buffer.from(source.html), 'text/html', source);
    return { ...(await this.getTemplate(client, name)), warnings };
  }

  async getTemplate(client: string, name: string): Promise<Template> {
    const template = await this.findTemplate(client, name);
    if (!template) throw createNotFound('template');
    const revisions = (await this.files.list(client, 'asset')).map(({ revision }) => revision);
    return { name, ...template.source, builtIn: template.builtIn, version: hashJson([template.revision, revisions]) };
  }

  async listTemplates(client: string): Promise<TemplateList> {
    const stored = await this.files.list(client, 'template');
    const builtIn = [...BUILT_IN_TEMPLATES].filter(([name]) => !stored.some((file) => file.name === name));
    const items = [
      ...stored.map(({ name, width, height }) => ({ name, width: width!, height: height!, builtIn: false })),
      ...builtIn.map(([name, { width, height }]) => ({ name, width, height, builtIn: true })),
    ];
    return { items };
  }

  async putAsset(client: string, name: string, bytes: Uint8Array | undefined): Promise<Asset> {
    await this.assertCanStore(client, 'asset', name);
    if (!bytes?.length) throw new ProblemException('invalid_request', 'Send the font or image as the request body.');
    const contentType = await this.checker.checkAsset(client, name, bytes).catch(toInvalidRequest);
    await this.files.save(client, 'asset', name, bytes, contentType);
    return { name, contentType, size: bytes.length };
  }

  async getAsset(client: string, name: string) {
    const file = isValidName(name) ? await this.files.find(client, 'asset', name) : undefined;
    if (!file) throw createNotFound('asset');
    return file;
  }

  async listAssets(client: string) {
    return { items: (await this.files.list(client, 'asset')).map(toAsset) };
  }

  async deleteFile(client: string, kind: 'template' | 'asset', name: string): Promise<void> {
    if (!isValidName(name) || !(await this.files.find(client, kind, name))) throw createNotFound(`stored ${kind}`);
    await this.files.delete(client, kind, name);
  }

  /** Checks a request's `template` and `data`. Returns undefined if it has no template. */
  async createReference(context: RequestContext, options: CardOptions): Promise<TemplateReference | undefined> {
    return (await this.createReferenceFactory(context, options))?.(options.data ?? {});
  }

  /** Like `createReference`, for any number of `data` values. It reads the template and the list of assets once. */
  async createReferenceFactory(context: RequestContext, options: CardOptions): Promise<ReferenceFactory | undefined> {
    const { client, isAnonymous } = context;
    const { template: name } = options;
    if (name === undefined) {
      if (options.data) throw new ProblemException('invalid_request', 'data: requires a template');
      return undefined;
    }
    if (isAnonymous) throw new ProblemException('forbidden', 'A template needs an API key or a signed link.');
    const layoutOption = findLayoutOption(options);
    if (layoutOption) throw new ProblemException('invalid_request', `${layoutOption}: has no effect on a template`);
    const template = await this.findTemplate(client, name);
    if (!template) throw new ProblemException('not_found', `template: there is no template named "${name}".`);
    const selectAssets = this.createAssetSelector(client, template.source.html);
    return async (data) => {
      const assets = await selectAssets(data);
      const sizeError = findSizeError(assets);
      if (sizeError) throw new ProblemException('invalid_request', sizeError);
      return { name, version: hashJson([template.revision, assets.map(({ revision }) => revision)]), data };
    };
  }

  /** Loads the current revision. If that is newer than the card's, no later request has the card's key. */
  async createJob(client: string, { name, data }: TemplateReference): Promise<TemplateJob & { error?: string }> {
    const template = await this.findTemplate(client, name);
    if (template) return this.createJobFromSource(client, name, template.source, data);
    const source = { html: '-', width: 1200, height: 630 };
    return { client, name, data, source, assets: [], error: `The template "${name}" was deleted.` };
  }

  async createJobFromSource(
    client: string,
    name: string,
    source: TemplateSource,
    data: TemplateData,
  ): Promise<TemplateJob & { error?: string }> {
    const job = { client, name, data, source, assets: [] };
    const selected = await this.createAssetSelector(client, source.html)(data);
    const error = findSizeError(selected);
    if (error) return { ...job, error };
    const files = await Promise.all(selected.map((info) => this.files.load(client, 'asset', info)));
    const assets = files.flatMap((file) => (file ? { name: file.name, bytes: file.bytes } : []));
    return { ...job, assets };
  }

  onApplicationShutdown(): Promise<void> {
    return this.checker.close();
  }

  private async findTemplate(client: string, name: string) {
    const file = isValidName(name) ? await this.files.find(client, 'template', name) : undefined;
    if (file) {
      const source = { html: new TextDecoder().decode(file.bytes), width: file.width!, height: file.height! };
      return { source, revision: file.revision, builtIn: false };
    }
    const source = BUILT_IN_TEMPLATES.get(name);
    return source && { source, revision: hashJson(source), builtIn: true };
  }

  private createAssetSelector(client: string, html: string): (data: TemplateData) => Promise<FileInfo[]> {
    let assets: FileInfo[] | undefined;
    return async (data) => {
      if (!html.includes('asset:') && !JSON.stringify(data).includes('asset:')) return [];
      assets ??= await this.files.list(client, 'asset');
      const allNames = assets.map(({ name }) => name);
      const names = new Set(selectAssetNames(allNames, html, data));
      return assets.filter(({ name }) => names.has(name));
    };
  }

  private async assertCanStore(client: string, kind: 'template' | 'asset', name: string): Promise<void> {
    const { error } = resourceNameSchema.safeParse(name);
    if (error) throw new ProblemException('invalid_request', `name: ${error.issues[0]!.message}`);
    const otherFiles = (await this.files.list(client, kind)).filter((file) => file.name !== name);
    if (otherFiles.length < MAX_FILES_PER_KIND) return;
    throw new ProblemException('invalid_request', `A client can store at most ${MAX_FILES_PER_KIND} ${kind}s.`);
  }
}

const isValidName = (name: string) => resourceNameSchema.safeParse(name).success;

function findLayoutOption(options: CardOptions): string | undefined {
  if (options.layout !== 'large') return 'layout';
  if (options.theme !== 'light') return 'theme';
  return (['width', 'height', 'fit', 'accentColor'] as const).find((name) => options[name] !== undefined);
}

function findSizeError(assets: FileInfo[]): string | undefined {
  const totalBytes = assets.reduce((sum, { size }) => sum + size, 0);
  if (totalBytes <= MAX_ASSET_BYTES) return undefined;
  return `The card's assets have ${totalBytes} bytes, and the limit is ${MAX_ASSET_BYTES}.`;
}

function toInvalidRequest(error: unknown): never {
  if (!(error instanceof TemplateError)) throw error;
  throw Object.assign(new ProblemException('invalid_request', error.message), { extensions: error.position });
}
