const PAGE_URL = 'https://example.com/';
const TEMPLATE = { html: '<h1 style="padding: 80px; font-size: 72px">{{ data.title }}</h1>' };
const ID = '0123456789abcdef0123456789abcdef';

interface ParameterExample {
  example: string | number;
  /** The operation whose example creates this resource, and the JSON pointer to its identifier in the response. */
  'x-source'?: { operationId: string; pointer: string };
}

interface OperationExample {
  parameters?: Record<string, ParameterExample>;
  body?: object | string;
}

const fromResponse = (example: string, operationId: string, pointer: string): ParameterExample => ({
  example,
  'x-source': { operationId, pointer },
});

const url = { example: PAGE_URL };
const wait = { example: 20 };
const limit = { example: 5 };
/** A reserved name, so that an example purges and blocks nothing real. */
const host = { example: 'spam.example' };
const card = { parameters: { id: fromResponse(ID, 'createCard', '/id') } };
const batch = { parameters: { id: fromResponse(ID, 'createBatch', '/id') } };
const asset = { parameters: { name: fromResponse('api-example.svg', 'putAsset', '/name') } };

/** By operation id. An operation that is not listed takes no input, or only a page's `url`. */
const EXAMPLES: Record<string, OperationExample> = {
  createCard: { parameters: { wait }, body: { url: PAGE_URL, layout: 'large', theme: 'light' } },
  getCard: card,
  getCardRequest: card,
  deleteCard: card,
  listCards: { parameters: { limit } },
  render: { parameters: { url } },
  getImage: { parameters: { file: fromResponse(`${ID}.jpg`, 'createCard', '/image/url') } },
  createBatch: { body: { urls: [PAGE_URL], layout: 'compact' } },
  getBatch: batch,
  getBatchResults: batch,
  deleteBatch: batch,
  putTemplate: { parameters: { name: { example: 'api-example' } }, body: TEMPLATE },
  getTemplate: { parameters: { name: { example: 'blog-post' } } },
  deleteTemplate: { parameters: { name: fromResponse('api-example', 'putTemplate', '/name') } },
  previewTemplate: { body: { ...TEMPLATE, data: { title: 'Hello' } } },
  putAsset: {
    parameters: { name: { example: 'api-example.svg' } },
    body: '<svg xmlns="http://www.w3.org/2000/svg" width="64" height="64"><circle cx="32" cy="32" r="32" fill="teal"/></svg>',
  },
  getAsset: asset,
  deleteAsset: asset,
  inspectUrl: { body: { url: PAGE_URL } },
  signLink: { body: { template: 'blog-post', data: { title: 'Hello' } } },
  summalyWithKey: { parameters: { key: { example: '$LINKCARD_API_KEY' } } },
  listAllCards: { parameters: { limit } },
  getHostUsage: { parameters: { host } },
  purgeHost: { parameters: { host } },
  blockHost: { parameters: { host } },
  unblockHost: { parameters: { host } },
};

export function findParameterExample(operationId: string, name: string, isRequired: boolean) {
  return EXAMPLES[operationId]?.parameters?.[name] ?? (name === 'url' && isRequired ? url : undefined);
}

export function findBodyExample(operationId: string) {
  return EXAMPLES[operationId]?.body;
}
