// Bundles the library's declarations into dist/index.d.ts. Only the package needs them, so `nest build` skips this.
import { globSync } from 'node:fs';
import { build } from 'rolldown';
import { dts } from 'rolldown-plugin-dts';

await build({
  input: { index: globSync('{apps,libs}/*/src/**/index.entry.ts')[0]! },
  platform: 'node',
  external: (id) => /^(node:|[@a-z])/.test(id) && !/^(apps|libs)\//.test(id),
  plugins: [dts({ tsconfig: 'scripts/tsconfig.types.json', dtsOnly: true })],
  output: { dir: 'dist', format: 'esm' },
});
