import { cpSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { NEST_CLI, projectRoot } from '../scripts/programs.js';
import { startCommand, useTempDirectories } from './support/command.ts';
import { startProgram } from './support/program.ts';

const SOURCES = ['apps', 'libs', 'scripts', 'package.json', 'nest-cli.json', 'rspack.config.ts'];
// A copy, because the build replaces dist, which other tests are running.
const directory = useTempDirectories()();

test('nest generate adds a module that nest start builds and runs', async () => {
  for (const name of [...SOURCES, 'tsconfig.json', 'tsconfig.base.json']) {
    cpSync(join(projectRoot, name), join(directory, name), { recursive: true });
  }
  symlinkSync(join(projectRoot, 'node_modules'), join(directory, 'node_modules'));
  const generate = [NEST_CLI, 'generate', 'module', 'notes', '--project', 'web'];
  expect(await startCommand(process.execPath, generate, { cwd: directory }).ended).toMatchObject({ code: 0 });
  const modulePath = join(directory, 'apps/web/src/notes/notes.module.ts');
  const hook = "{ onModuleInit() { console.log('notes initialized'); } }";
  writeFileSync(modulePath, readFileSync(modulePath, 'utf8').replace(/NotesModule \{\}/, `NotesModule ${hook}`));

  const env = { PATH: process.env.PATH, PORT: '0', LINKCARD_DATA_DIR: join(directory, 'data') };
  const nest = startProgram(process.execPath, [NEST_CLI, 'start'], { cwd: directory, env });
  try {
    await nest.waitUntil('started', () => nest.output().includes('"started"'));
    expect(nest.output()).toContain('notes initialized');
    expect((await fetch(`${/Open (\S+)/.exec(nest.output())![1]}/readyz`)).status).toBe(200);
  } finally {
    await nest.stop();
  }
}, 180_000);
