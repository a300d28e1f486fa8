import type { Kysely } from 'kysely';
import type { Query } from '../database.ts';
import type { Tables } from '../tables.ts';

export type Engine = 'sqlite' | 'postgres';

/** Returns the statements that convert the previous format. They run in one transaction. */
export type Migration = (builder: Kysely<Tables>, engine: Engine) => Query[];
