import { render } from 'preact';
import { App } from './app.tsx';
import { applyFragment } from './route.ts';
import type { ApiError } from './service/client.ts';
import { addKey, keyDialog, startSession } from './service/session.ts';

async function openFragment(): Promise<void> {
  const key = applyFragment();
  if (key) await addKey(key).catch((error: ApiError) => (keyDialog.value = { error }));
}

addEventListener('hashchange', () => void openFragment());
void openFragment().then(startSession);
render(<App />, document.querySelector('#app')!);
