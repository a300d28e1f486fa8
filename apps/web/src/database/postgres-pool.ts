import pg from 'pg';

/** A pool that can destroy connections which may be dead. */
export class PostgresPool extends pg.Pool {
  private readonly inUse = new Map<pg.PoolClient, boolean>();

  /** @param settings applied to each connection. PgBouncer would reject them as startup parameters. */
  constructor(config: pg.PoolConfig, settings: string[] = []) {
    super(config);
    // A lost connection also fails the query that uses it next, which is where it is reported.
    const ignore = () => {};
    this.on('error', ignore).on('connect', (client) => client.on('error', ignore));
    // A disconnected replica must not keep its locks.
    const statements = ["idle_in_transaction_session_timeout = '8s'", ...settings].map((setting) => `set ${setting}`);
    this.on('connect', (client) => statements.forEach((statement) => void client.query(statement).catch(ignore)));
    this.on('acquire', (client) => this.inUse.set(client, true));
    this.on('release', (_, client) => this.inUse.set(client, false));
    this.on('remove', (client) => this.inUse.delete(client));
  }

  dropConnections(which: 'idle' | 'all'): void {
    for (const [client, inUse] of this.inUse) {
      if (which === 'all' || !inUse) client.connection.stream.destroy();
    }
  }
}
