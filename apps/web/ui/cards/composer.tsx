import { useSignal, useSignalEffect } from '@preact/signals';
import { useEffect, useMemo, useRef } from 'preact/hooks';
import {
  Field,
  Form,
  JavascriptField,
  LanguageField,
  RadioGroup,
  SelectField,
  TextField,
} from '../components/controls.tsx';
import { createDraft, patch } from '../drafts.ts';
import { t } from '../i18n/index.ts';
import { linkedUrls } from '../route.ts';
import { keyDialog, session } from '../service/session.ts';
import { findLinks } from './find-links.ts';
import type { LinkList } from './link-list.ts';
import { DEFAULT_OPTIONS, type FormOptions, hasAccent, hasSize, toRequestOptions } from './options.ts';

const MAX_LINKS = 200;

/** The text box and the options. Submitting makes `links` match them. */
export function Composer({ links }: { links: LinkList }) {
  const draft = useMemo(() => createDraft('composer', { text: '', ...DEFAULT_OPTIONS }), []);
  const hasTooManyLinks = useSignal(false);
  const textArea = useRef<HTMLTextAreaElement>(null);
  useEffect(() => textArea.current!.focus(), []);
  useSignalEffect(() => {
    if (linkedUrls.value === null) return;
    patch(draft, { text: `${draft.peek().text.trim()}\n${linkedUrls.value}`.trim() });
    linkedUrls.value = null;
  });

  const submit = () => {
    const urls = findLinks(draft.value.text);
    hasTooManyLinks.value = urls.length > MAX_LINKS;
    if (!hasTooManyLinks.value) links.submit(urls, toRequestOptions(draft.value, t().tag));
  };
  /** Moves to a new last line, so that the next link is not appended to this one. */
  const submitOrPrompt = () => {
    const text = draft.value.text.trim() && `${draft.value.text.trim()}\n`;
    textArea.current!.value = text;
    textArea.current!.setSelectionRange(text.length, text.length);
    patch(draft, { text });
    submit();
    if (session.value?.access === 'none' && links.items.value.length > 0) keyDialog.value = {};
  };
  const applyOptions = () => textArea.current!.form!.reportValidity() && submit();
  const clear = () => {
    patch(draft, { text: '' });
    submit();
    textArea.current!.focus();
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    textArea.current!.form!.requestSubmit();
  };

  return (
    <Form class="panel stack composer" onSubmit={submitOrPrompt}>
      <Field label={t().cards.links}>
        {(attributes) => (
          <textarea
            {...attributes}
            ref={textArea}
            class="links"
            rows={2}
            spellcheck={false}
            autocapitalize="off"
            inputMode="url"
            placeholder="https://"
            value={draft.value.text}
            onInput={(event) => patch(draft, { text: event.currentTarget.value })}
            onKeyDown={onKeyDown}
          />
        )}
      </Field>
      <div class="controls">
        <OptionControls options={draft.value} onChange={(changes) => patch(draft, changes)} onCommit={applyOptions} />
        <div class="row submit">
          <button class="primary">{t().cards.submit}</button>
        </div>
      </div>
      {draft.value.text && (
        <button type="button" class="clear" onClick={clear}>
          {t().cards.clear}
        </button>
      )}
      {hasTooManyLinks.value && (
        <p class="notice bad" role="alert">
          {t().cards.tooMany(MAX_LINKS)}
        </p>
      )}
    </Form>
  );
}

interface OptionControlsProps {
  options: FormOptions;
  onChange: (changes: Partial<FormOptions>) => void;
  /** A value is complete, as opposed to being typed. */
  onCommit: () => void;
}

function OptionControls({ options, onChange, onCommit }: OptionControlsProps) {
  const messages = t().options;
  const bindText = <Name extends keyof FormOptions>(name: Name) => ({
    value: options[name],
    onChange: (value: FormOptions[Name]) => onChange({ [name]: value }),
  });
  const bindChoice = <Name extends keyof FormOptions>(name: Name) => ({
    value: options[name],
    onChange: (value: FormOptions[Name]) => {
      onChange({ [name]: value });
      onCommit();
    },
  });
  const size = { type: 'number', class: 'narrow', min: '16', max: '2400', onCommit } as const;
  const isScreenshot = options.layout === 'screenshot';

  return (
    <>
      <RadioGroup label={messages.layout} options={messages.layouts} {...bindChoice('layout')} />
      <RadioGroup label={messages.theme} options={messages.themes} {...bindChoice('theme')} />
      <RadioGroup
        label={messages.format}
        options={{ jpeg: 'JPEG', webp: 'WebP', png: 'PNG' }}
        {...bindChoice('format')}
      />
      <LanguageField {...bindText('language')} onCommit={onCommit} />
      <JavascriptField {...bindChoice('javascript')} />
      {hasAccent(options) && (
        <SelectField label={messages.accent} options={messages.accents} {...bindChoice('accent')} />
      )}
      {hasAccent(options) && options.accent === 'custom' && (
        <Field label={messages.customColor}>
          {(attributes) => (
            <input
              {...attributes}
              type="color"
              value={options.customColor}
              onChange={(event) => bindChoice('customColor').onChange(event.currentTarget.value)}
            />
          )}
        </Field>
      )}
      {hasSize(options) && (
        <>
          <TextField
            {...size}
            label={messages.width}
            placeholder={isScreenshot ? '1280' : '1200'}
            {...bindText('width')}
          />
          <TextField
            {...size}
            label={messages.height}
            placeholder={isScreenshot ? '800' : ''}
            {...bindText('height')}
          />
        </>
      )}
      {options.layout === 'picture' && (
        <SelectField label={messages.fit} options={messages.fits} {...bindChoice('fit')} />
      )}
    </>
  );
}
