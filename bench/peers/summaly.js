import summaly from '@misskey-dev/summaly';
import { serve } from './common.js';

// summaly's own switch. The sample sites are on loopback.
process.env.SUMMALY_ALLOW_PRIVATE_IP = 'true';

await serve((app) => app.register(summaly, { prefix: '/v1/summaly' }));
