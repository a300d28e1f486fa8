export type JsonLdNode = Record<string, unknown>;

const MAX_NODES = 512;
const MAX_SUBJECT_VALUES = 24;
/** Repair is slower than parsing, and cannot yield either. */
const MAX_REPAIRED_LENGTH = 16 * 1024;
/** Strings are matched so that nothing inside them is taken for an error. */
const STRING_OR_ERROR = /"(?:[^"\\]|\\[^])*"?|\/\/.*|,(?=\s*[}\]])|\}(?=\s*\{)/g;
/** The properties that rules read from a referenced node. Copying all would cost time in the node's size. */
const REFERENCE_PROPERTIES = 'name givenName familyName url contentUrl width height caption'.split(' ');
/** Types of the page's subject, best first. Other nodes describe the site, its menus or its comments. */
const SUBJECT_TYPES = [
  /Article$|Posting$|^Report$|^Recipe$|^Review$/i,
  /^(?:Product(?:Group)?|Book|Movie|Course|Dataset|Question|HowTo|CreativeWork|\w*(?:Event|Episode|Series|Application)|Music\w+)$/i,
  /Page$/i,
  /^(?:Video|Audio)Object$/i,
];

/** The JSON-LD blocks of a page as a flat graph. Traversal is iterative, so depth cannot overflow the stack. */
export class JsonLd {
  readonly subjects: JsonLdNode[];
  readonly #nodes: JsonLdNode[] = [];
  readonly #byId = new Map<unknown, JsonLdNode>();

  constructor(blocks: unknown[]) {
    const queue = [...blocks];
    for (const value of queue) {
      if (queue.length < MAX_NODES) queue.push(...getChildren(value).slice(0, MAX_NODES));
      if (!isNode(value)) continue;
      this.#nodes.push(value);
      const isDefinition = value['@id'] && REFERENCE_PROPERTIES.some((name) => name in value);
      if (isDefinition && !this.#byId.has(value['@id'])) this.#byId.set(value['@id'], value);
    }
    this.subjects = SUBJECT_TYPES.flatMap((type) => {
      const nodes = this.findByType(type);
      // More than 3 different nodes of one type are a listing, which has no single subject.
      return new Set(nodes.map((node) => node.headline ?? node.name)).size > 3 ? [] : nodes.slice(0, 3);
    });
  }

  /** The best subject other than the generic `WebPage` node. */
  findContentSubject(): JsonLdNode | undefined {
    return this.subjects.find(({ '@type': type }) => type !== 'WebPage');
  }

  findByType(pattern: RegExp): JsonLdNode[] {
    return this.#nodes.filter((node) => hasType(node, pattern));
  }

  /** The values of `property`, with `@id` references resolved and `@value` objects unwrapped. */
  getValues(node: JsonLdNode, property: string): unknown[] {
    return toArray(node[property]).map((value) => {
      if (!isNode(value)) return this.#byId.get(value) ?? value;
      const target = this.#byId.get(value['@id']);
      if (value['@value'] !== undefined || !target) return value['@value'] ?? value;
      return Object.fromEntries(REFERENCE_PROPERTIES.map((name) => [name, value[name] ?? target[name]]));
    });
  }

  /** The values of `property` over all subjects that are not of `excludedType`. */
  getSubjectValues(property: string, excludedType?: RegExp): unknown[] {
    return this.subjects
      .flatMap((node) => (excludedType && hasType(node, excludedType) ? [] : this.getValues(node, property)))
      .slice(0, MAX_SUBJECT_VALUES);
  }
}

export function isNode(value: unknown): value is JsonLdNode {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function getNodeName(value: unknown): unknown {
  const name = isNode(value) ? toArray(value.name)[0] : value;
  return isNode(name) ? name['@value'] : name;
}

/** Parses `block`, tolerating CDATA or comment wrappers, raw line breaks and what `repairJson` fixes. Else null. */
export function parseBlock(block: string): unknown {
  const source = block.replace(/<!\[CDATA\[|\]\]>/g, '');
  const start = source.search(/\{|\[\s*[{[]/);
  const body = source.slice(start);
  const end = Math.max(body.lastIndexOf('}'), source[start] === '[' ? body.lastIndexOf(']') : -1);
  const json = body.slice(0, end + 1);
  const parse = (text: string): unknown => {
    try {
      return JSON.parse(text.replace(/[\n\r\t]\s*/g, ' '));
    } catch {
      return null;
    }
  };
  return parse(json) ?? (json && json.length <= MAX_REPAIRED_LENGTH ? parse(repairJson(json)) : null);
}

/** Fixes the usual errors of templates: trailing commas, JavaScript escapes, comments and several top-level objects. */
function repairJson(json: string): string {
  const repaired = json.replace(STRING_OR_ERROR, (match) => {
    if (match.startsWith('"'))
      return match.replace(/\\([^])/g, (escape, next: string) => (/["\\/bfnrtu]/.test(next) ? escape : next));
    return match.startsWith('}') ? '},' : '';
  });
  return `[${repaired}]`;
}

function hasType(node: JsonLdNode, pattern: RegExp): boolean {
  return toArray(node['@type']).some(
    (type) => typeof type === 'string' && pattern.test(type.slice(-60).replace(/^.*[/:]/, '')),
  );
}

function toArray(value: unknown): unknown[] {
  if (value === undefined || value === null) return [];
  return Array.isArray(value) ? value.slice(0, 16) : [value];
}

function getChildren(value: unknown): unknown[] {
  if (Array.isArray(value)) return value;
  return isNode(value) ? [value['@graph'], value.mainEntity].filter(Boolean) : [];
}
