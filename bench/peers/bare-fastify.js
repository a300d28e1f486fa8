import { serve } from './common.js';

// Responds to GET with the body of the last PUT.
let stored;

await serve((app) => {
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('*', { parseAs: 'buffer' }, (_, body, done) => done(null, body));
  app.put('/', ({ headers, body }, reply) => {
    stored = { type: headers['content-type'], body };
    reply.send();
  });
  app.get('/', (_, reply) => void reply.type(stored.type).send(stored.body));
});
