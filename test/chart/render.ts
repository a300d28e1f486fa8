import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { ensureProgram, projectRoot } from '../../scripts/programs.js';
import { run } from '../support/kubernetes.ts';

export const chart = join(projectRoot, 'charts/linkcard');
export const production = `--values=${chart}/examples/production.yaml`;

const program = join(ensureProgram('kubernetes'), 'helm');

/** Helm with no cluster. */
export const helm = (...args: string[]) => run(program, args, { env: { KUBECONFIG: '/dev/null' } });

export const template = (...args: string[]) => helm('template', 'linkcard', chart, ...args);

export const parseManifests = (text: string): any[] =>
  parseAllDocuments(text).flatMap((document) => document.toJS() ?? []);

export async function render(...args: string[]) {
  const objects = parseManifests(await template(...args));
  const all = (kind: string) => objects.filter((object) => object.kind === kind);
  const one = (kind: string, component: string) =>
    all(kind).find((object) => object.metadata.name === `linkcard-${component}`);
  const container = (component: string) => one('Deployment', component).spec.template.spec.containers[0];
  return {
    objects,
    all,
    one,
    container,
    /** A Deployment's variables by name: the text, or the reference to a Secret. */
    env: (component: string): Record<string, any> =>
      Object.fromEntries(
        container(component).env.map((entry: any) => [entry.name, entry.value ?? entry.valueFrom.secretKeyRef]),
      ),
  };
}

export const getPodTemplate = (object: any) => (object.kind === 'Pod' ? object : object.spec?.template);
