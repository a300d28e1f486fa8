import { EventEmitter } from 'node:events';
import { Injectable, type OnModuleInit } from '@nestjs/common';
import { Database, type Notification } from './database.ts';
import type { CardRow } from './tables.ts';

interface ChangeFeedEvents {
  /** A commit on this replica or another. `saved` holds the new rows if this process wrote them. */
  change: [notification: Notification, saved: CardRow[]];
  /** Changes on other replicas are missed while this is false. */
  listening: [listening: boolean];
}

/** Emits committed changes, for caches and subscribers. */
@Injectable()
export class ChangeFeed extends EventEmitter<ChangeFeedEvents> implements OnModuleInit {
  constructor(private readonly database: Database) {
    super();
  }

  onModuleInit(): void {
    this.database.listen({
      onNotification: (notification) => this.emit('change', notification, []),
      onListening: (listening) => this.emit('listening', listening),
    });
  }
}
