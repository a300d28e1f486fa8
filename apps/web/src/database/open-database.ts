import type { WebSettings } from '../settings.ts';
import type { Database } from './database.ts';

export async function openDatabase({ postgres, dataDir }: WebSettings): Promise<Database> {
  if (postgres) return new (await import('./postgres-database.ts')).PostgresDatabase(postgres);
  return (await import('./sqlite-database.ts')).SqliteDatabase.open(dataDir);
}
