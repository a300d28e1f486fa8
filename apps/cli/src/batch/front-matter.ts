import { parse as parseToml } from 'smol-toml';
import { parseDocument, visit } from 'yaml';
import { splitFrontMatter } from './front-matter-block.ts';

/** Returns undefined if `text` has no YAML or TOML front matter, and throws if that is invalid. */
export function parseFrontMatter(text: string): unknown {
  const { format, source } = splitFrontMatter(text);
  if (source === undefined) return undefined;
  // JSON converts each TOML date to a string with its own offset.
  return format === 'toml' ? JSON.parse(JSON.stringify(parseToml(source))) : parseYaml(source);
}

function parseYaml(source: string): unknown {
  const document = parseDocument(source, { merge: true, logLevel: 'error' });
  if (document.errors[0]) throw document.errors[0];
  visit(document, {
    // As numbers, `version: 1.10` and `price: 19.90` would lose their last digit.
    Scalar(_, node) {
      if (typeof node.value === 'number' && String(node.value) !== node.source) node.value = node.source;
    },
  });
  return document.toJS();
}
