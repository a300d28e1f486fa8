import { useSignalEffect } from '@preact/signals';
import type { FunctionComponent } from 'preact';
import { useRef } from 'preact/hooks';
import { AdminView } from './admin/admin-view.tsx';
import { ApiView } from './api/api-view.tsx';
import { CardsView } from './cards/cards-view.tsx';
import { Busy } from './components/notices.tsx';
import { switchLanguage, t } from './i18n/index.ts';
import { InspectorView } from './inspector/inspector-view.tsx';
import { KeyDialog } from './key-dialog.tsx';
import { currentView, VIEW_NAMES, type ViewName } from './route.ts';
import { isOnline } from './service/connection.ts';
import { keys } from './service/keys.ts';
import { forgetKeys, keyDialog, type Session, session } from './service/session.ts';
import { StatusView } from './status/status-view.tsx';
import { TemplatesView } from './templates/templates-view.tsx';

const VIEWS: Record<ViewName, FunctionComponent<Session>> = {
  cards: CardsView,
  inspector: InspectorView,
  templates: TemplatesView,
  status: StatusView,
  admin: AdminView,
  api: ApiView,
};

export function App() {
  useSignalEffect(() => {
    document.documentElement.lang = t().tag;
    document.title = `${t().views[currentView.value]} · linkcard`;
  });
  return (
    <>
      <Header />
      <main>
        <div class="outage" role="status">
          {!isOnline.value && <p class="notice warn">{t().outage}</p>}
        </div>
        {session.value ? <Views key={JSON.stringify(session.value)} {...session.value} /> : <Busy />}
      </main>
      {keyDialog.value && <KeyDialog />}
    </>
  );
}

function Header() {
  return (
    <header>
      <span class="brand">
        <img src="page/icon.svg" alt="" width={28} height={28} />
        linkcard
      </span>
      <nav>
        {VIEW_NAMES.map((name) => (
          <a key={name} href={`#${name}`} aria-current={name === currentView.value ? 'page' : undefined}>
            {t().views[name]}
          </a>
        ))}
      </nav>
      <div class="row">
        <button onClick={() => (keyDialog.value = {})}>{t().key.open}</button>
        {(keys.value.client ?? keys.value.admin) && <button onClick={forgetKeys}>{t().key.forget}</button>}
        <button lang={t().otherLanguage.tag} onClick={switchLanguage}>
          {t().otherLanguage.name}
        </button>
      </div>
    </header>
  );
}

/** A view stays mounted once it was opened, so that it keeps its state. */
function Views(props: Session) {
  const opened = useRef(new Set<ViewName>()).current.add(currentView.value);
  return VIEW_NAMES.filter((name) => opened.has(name)).map((name) => {
    const View = VIEWS[name];
    return (
      <div key={name} class="view" hidden={name !== currentView.value}>
        <View {...props} />
      </div>
    );
  });
}
