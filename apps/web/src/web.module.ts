import { type DynamicModule, Module } from '@nestjs/common';
import type { Broker } from '#messaging';
import { provideBroker } from '#worker';
import { AdminModule } from './admin/admin.module.ts';
import { BatchesModule } from './batches/batches.module.ts';
import { CardStoreModule } from './card-store/card-store.module.ts';
import { CardsModule } from './cards/cards.module.ts';
import { CompatModule } from './compat/compat.module.ts';
import { EventsModule } from './events/events.module.ts';
import { HttpModule } from './http/http.module.ts';
import { ImagesModule } from './images/images.module.ts';
import { InspectionModule } from './inspection/inspection.module.ts';
import { JobsModule } from './jobs/jobs.module.ts';
import { LinksModule } from './links/links.module.ts';
import { OpenApiModule } from './openapi/openapi.module.ts';
import { RetentionModule } from './retention/retention.module.ts';
import { StatusModule } from './status/status.module.ts';
import { TemplatesModule } from './templates/templates.module.ts';
import { UiModule } from './ui/ui.module.ts';
import { ChangeFeed } from './database/change-feed.ts';
import { Database } from './database/database.ts';
import { WebSettings } from './settings.ts';
import { ShutdownService } from './shutdown.service.ts';
import { PeriodicTasks } from './timing/periodic-tasks.ts';

/** Provides the settings, the database and the scheduler to every feature module. */
@Module({})
class CoreModule {}

@Module({
  imports: [
    HttpModule,
    CardStoreModule,
    ImagesModule,
    TemplatesModule,
    JobsModule,
    CardsModule,
    EventsModule,
    BatchesModule,
    InspectionModule,
    LinksModule,
    RetentionModule,
    StatusModule,
    AdminModule,
    CompatModule,
    OpenApiModule,
    UiModule,
  ],
  providers: [ShutdownService],
})
export class WebModule {
  static forRoot(settings: WebSettings, database: Database, broker: Broker): DynamicModule {
    const providers = [
      { provide: WebSettings, useValue: settings },
      { provide: Database, useValue: database },
      ChangeFeed,
      PeriodicTasks,
    ];
    const core = { module: CoreModule, global: true, providers, exports: providers };
    return { module: WebModule, imports: [core, provideBroker(broker)] };
  }
}
