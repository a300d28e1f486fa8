import { useSignal } from '@preact/signals';
import type { CardRequestBody, SignedLink as Link } from '#contracts';
import { SelectField } from '../components/controls.tsx';
import { CopyButton } from '../components/copy-button.tsx';
import { Panel } from '../components/layout.tsx';
import { Busy, ErrorNotice } from '../components/notices.tsx';
import { t } from '../i18n/index.ts';
import { requestJson } from '../service/client.ts';
import { buildUrl } from '../service/connection.ts';
import { useResource } from '../service/use-request.ts';
import { sleep } from '../time.ts';

const TYPING_DELAY_MS = 200;
const DAY_MS = 86_400_000;
const LIFETIMES_MS = { never: undefined, day: DAY_MS, month: 30 * DAY_MS, year: 365 * DAY_MS };

/** `request` is null while the editor's content is not what a link would render. */
export function SignedLink({ request }: { request: CardRequestBody | null }) {
  const expiry = useSignal<keyof typeof LIFETIMES_MS>('never');
  const { result, error, isBusy, reload } = useResource(
    async (signal) => {
      if (!request) return null;
      await sleep(TYPING_DELAY_MS);
      const lifetimeMs = LIFETIMES_MS[expiry.value];
      const body = { ...request, expiresAt: lifetimeMs && new Date(Date.now() + lifetimeMs).toJSON() };
      return requestJson<Link>('/v1/signed-links', { body, signal });
    },
    [JSON.stringify(request), expiry.value],
  );

  const messages = t().templates;
  const url = request && result && !isBusy && !error ? buildUrl(result.url) : undefined;
  return (
    <Panel title={messages.link}>
      <p class="quiet">
        {!request ? messages.linkNeedsSave : result?.isSigned === false ? messages.linkIsUnsigned : messages.linkHint}
      </p>
      {request && isBusy && <Busy />}
      <ErrorNotice error={error} onRetry={reload} />
      {url && (
        <pre class="wrapped" tabIndex={0}>
          {url}
        </pre>
      )}
      {request && result && (
        <div class="controls">
          {result.isSigned && (
            <SelectField
              label={messages.expiry}
              options={messages.expiries}
              value={expiry.value}
              onChange={(value) => (expiry.value = value)}
            />
          )}
          {url && <CopyButton text={messages.copyLink} getContent={() => url} />}
        </div>
      )}
    </Panel>
  );
}
