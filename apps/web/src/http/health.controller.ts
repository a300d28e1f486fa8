import { Controller, Get, Injectable } from '@nestjs/common';
import { Database } from '../database/database.ts';
import { ProblemException } from './problem.exception.ts';
import { Route } from './route.ts';

@Injectable()
export class Readiness {
  draining = false;
}

@Controller()
export class HealthController {
  constructor(
    private readonly database: Database,
    private readonly readiness: Readiness,
  ) {}

  @Get('healthz')
  @Route({ access: 'probe', query: 'ignored' })
  checkHealth() {
    return { status: 'ok' };
  }

  // Web stays ready in a database outage. Otherwise all replicas would leave the Service, and callers would get no 503.
  @Get('readyz')
  @Route({ access: 'probe', query: 'ignored' })
  checkReadiness() {
    if (this.readiness.draining) throw new ProblemException('not_ready', 'The service is stopping.');
    if (!this.database.ready) throw new ProblemException('not_ready', 'The database has not been reached yet.');
    return { status: 'ok' };
  }
}
