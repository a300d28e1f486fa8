import { attachToSupervisor } from '#process';
import type { SandboxCall, SandboxReply } from '../protocol.ts';
import { TemplateError } from '../template.error.ts';
import { CpuLimitError } from './cpu-limiter.ts';
import { Sandbox } from './sandbox.ts';

const sandbox = new Sandbox(Number(process.argv[2]), Number(process.argv[3]));
const reply = (message: SandboxReply) => new Promise((onSent) => process.send!(message, onSent));

async function handleCall({ method, argument }: SandboxCall): Promise<void> {
  await reply({ kind: 'started' });
  try {
    await reply({ kind: 'done', value: await sandbox[method](argument as never) });
  } catch (error) {
    if (error instanceof CpuLimitError) return void (await reply({ kind: 'timedOut' }));
    const position = error instanceof TemplateError ? error.position : undefined;
    await reply({ kind: 'failed', message: (error as Error).message.slice(0, 500).toWellFormed(), position });
  }
}

attachToSupervisor();
process.on('message', (call: SandboxCall) => void handleCall(call));
