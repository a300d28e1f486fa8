import { reportError } from './errors.ts';
import { createProgram } from './program.ts';

// A reader such as `head` may close the pipe early. A batch or a service continues after that EPIPE.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') process.exit(reportError(error));
  });
}

createProgram()
  .parseAsync()
  .catch((error: unknown) => (process.exitCode = reportError(error)))
  .finally(() => process.stdout.write('', () => process.stderr.write('', () => process.exit())));
