import { Injectable } from '@nestjs/common';
import { type ExpressionBuilder, sql } from 'kysely';
import { Database } from '../database/database.ts';
import type { CardRow, Tables } from '../database/tables.ts';

// A literal, because neither database chooses a partial index for a parameter.
const isDue = ({ eb }: ExpressionBuilder<Tables, 'renditions'>) => eb('job_state', '=', sql.lit('due' as const));
const count = sql<number>`count(*)`.as('count');
/** An empty list is a syntax error in PostgreSQL. The filler is no host: a card without a URL has the empty one. */
const toHostList = (hosts: string[]) => ['/', ...hosts];

/** The due jobs of a group are dispatched in the order of their `sort_key`. */
export type JobGroup = Pick<CardRow, 'client' | 'lane'>;

export interface JobCount {
  client: string;
  state: 'due' | 'throttled' | 'gave_way' | 'scheduled' | 'leased';
  /** Null unless the jobs are due. */
  lane: CardRow['lane'] | null;
  count: number;
}

/** Finds and counts jobs. `JobsService` changes them. */
@Injectable()
export class JobRepository {
  constructor(private readonly database: Database) {}

  /** The ids of the cards whose `job_due_at` has passed. */
  async findOverdue(limit: number): Promise<string[]> {
    const query = this.selectTimed().select('id').where('job_due_at', '<=', this.database.getTime());
    return (await this.database.scan(query.orderBy('job_due_at').limit(limit))).map(({ id }) => id);
  }

  async expireAllLeases(): Promise<void> {
    const timed = this.database.sql.updateTable('renditions').where('job_due_at', 'is not', null);
    await this.database.write(timed.where('job_state', '=', 'leased').set({ job_due_at: 0 }));
  }

  /** A card without a URL has the empty host. */
  async findHostsWithLeases(minCount: number, minCountWithoutUrl: number): Promise<string[]> {
    const leased = this.selectTimed().select('host').where('job_state', '=', 'leased');
    const limit = sql`case when host = '' then ${sql.lit(minCountWithoutUrl)} else ${sql.lit(minCount)} end`;
    const rows = await this.database.scan(leased.groupBy('host').having(sql`count(*)`, '>=', limit));
    return rows.map(({ host }) => host);
  }

  async findDue(
    { client, lane }: JobGroup,
    limit: number,
    busyHosts: string[],
    isDataOnly: boolean,
  ): Promise<string[]> {
    const rows = await this.database.scan(
      this.selectDue()
        .select('id')
        .where('client', '=', client)
        .where('lane', '=', lane)
        .where('host', 'not in', toHostList(busyHosts))
        .$if(isDataOnly, (query) => query.where('layout', '=', 'none'))
        .orderBy('sort_key')
        .limit(limit),
    );
    return rows.map(({ id }) => id);
  }

  countByState(busyHosts: string[]): Promise<JobCount[]> {
    const dueState = sql<JobCount['state']>`case
      when host in (${sql.join(toHostList(busyHosts))}) then 'throttled' when was_preempted = 1 then 'gave_way' else 'due' end`;
    const timedState = sql<JobCount['state']>`case when job_state = 'leased' then 'leased' else 'scheduled' end`;
    const countBy = (query: ReturnType<typeof this.selectDue>, state: typeof dueState, lane: string) =>
      query
        .select(['client', state.as('state'), sql.raw<JobCount['lane']>(lane).as('lane'), count])
        .groupBy(sql`1, 2, 3`);
    const unexpanded = this.database.sql
      .selectFrom('batches')
      .where('options', 'is not', null)
      .select(['client', sql.lit<JobCount['state']>('due').as('state'), sql.lit<JobCount['lane']>('bulk').as('lane')])
      .select(
        sql<number>`(select count(distinct sort_key) from batch_items
          where batch_id = batches.id and sort_key is not null)`.as('count'),
      );
    const jobs = countBy(this.selectDue(), dueState, 'lane').unionAll(
      countBy(this.selectTimed(), timedState, 'cast(null as text)'),
    );
    return this.database.scan(jobs.unionAll(unexpanded));
  }

  private selectDue() {
    return this.database.sql.selectFrom('renditions').where(isDue);
  }

  private selectTimed() {
    return this.database.sql.selectFrom('renditions').where('job_due_at', 'is not', null);
  }
}
