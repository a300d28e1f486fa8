import { z } from 'zod';
import { cardRequestSchema, MAX_WAIT_SECONDS } from '#contracts';
import { collectDataParameters } from '../templates/data-query.ts';

const createWaitSchema = (defaultSeconds: number) =>
  z.coerce
    .number({ error: `must be a number of seconds, from 0 to ${MAX_WAIT_SECONDS}` })
    .min(0)
    .max(MAX_WAIT_SECONDS)
    .default(defaultSeconds)
    .describe('Seconds to wait for the result.');

export const waitQuerySchema = z.strictObject({ wait: createWaitSchema(0) });

export const waitOptionsSchema = waitQuerySchema.extend({
  until: z.enum(['fetched', 'ready']).default('ready').describe('`fetched` waits only for the preview.'),
});
export type WaitOptions = z.infer<typeof waitOptionsSchema>;

export const urlQuerySchema = z.strictObject({ url: z.string() });

const renderParametersSchema = cardRequestSchema.omit({ reference: true }).extend({
  wait: createWaitSchema(MAX_WAIT_SECONDS),
  expires: z.string().optional().describe('Part of a signed link.'),
  signature: z.string().optional().describe('Part of a signed link.'),
});
export const renderQuerySchema = z.preprocess(collectDataParameters, renderParametersSchema);
export type RenderQuery = z.infer<typeof renderQuerySchema>;
