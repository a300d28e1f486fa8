// Loaded through NODE_OPTIONS. Simulates bugs that only certain pages trigger.
import { subscribe } from 'node:diagnostics_channel';
import { Socket } from 'node:net';
import { Renderer } from '@takumi-rs/core';

const crash = () => process.kill(process.pid, 'SIGKILL');

const freeze = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);

const { write } = Socket.prototype;
Socket.prototype.write = function (data, ...rest) {
  if (typeof data === 'string' && /^GET \S*kills-fetcher/.test(data)) crash();
  return write.call(this, data, ...rest);
};
subscribe('http.client.response.finish', ({ request }) => request.path.includes('freezes-fetcher') && freeze());

const { render } = Renderer.prototype;
Renderer.prototype.render = function (tree, ...rest) {
  const text = JSON.stringify(tree);
  if (text.includes('kills-renderer')) crash();
  if (text.includes('throws')) throw new Error('a bug in https://example.com/SECRET?token=SECRET');
  if (text.includes('leaks')) globalThis.leakedBuffer = Buffer.alloc(400 * 2 ** 20, 1);
  if (/freezes|leaks/.test(text)) freeze();
  return render.call(this, tree, ...rest);
};
