// Resolves every name to loopback, as the name server that linkcard is given does.
import dns from 'node:dns';

dns.lookup = (_name, options, callback) => {
  const result = options.all ? [[{ address: '127.0.0.1', family: 4 }]] : ['127.0.0.1', 4];
  process.nextTick(callback ?? options, null, ...result);
};
