import type { ComponentChildren } from 'preact';
import { useRef } from 'preact/hooks';
import { Field } from '../components/controls.tsx';
import { t } from '../i18n/index.ts';

interface CodeEditorProps {
  label: string;
  rows: number;
  value: string;
  onChange: (value: string) => void;
  error?: ComponentChildren;
  /** Counted from 1. */
  errorLine?: number;
}

/** A text area with line numbers, which marks the line of an error. */
export function CodeEditor({ label, rows, value, onChange, error, errorLine }: CodeEditorProps) {
  const gutter = useRef<HTMLDivElement>(null);
  const textArea = useRef<HTMLTextAreaElement>(null);
  const lines = value.split('\n');
  const selectLine = (line: number) => {
    const start = lines.slice(0, line - 1).reduce((offset, text) => offset + text.length + 1, 0);
    const element = textArea.current!;
    element.focus();
    element.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
    element.scrollTo(0, parseFloat(getComputedStyle(element).lineHeight) * line - element.clientHeight / 2);
  };

  return (
    <div class="stack tight">
      <Field label={label}>
        {(attributes) => (
          <div class="code" style={{ '--error-line': String(errorLine ?? -1) }}>
            <div ref={gutter} class="gutter" aria-hidden>
              <div>{lines.map((_, index) => index + 1).join('\n')}</div>
            </div>
            <textarea
              {...attributes}
              ref={textArea}
              rows={rows}
              wrap="off"
              spellcheck={false}
              autocapitalize="off"
              aria-invalid={Boolean(error)}
              value={value}
              onInput={(event) => onChange(event.currentTarget.value)}
              onScroll={(event) => (gutter.current!.scrollTop = event.currentTarget.scrollTop)}
            />
          </div>
        )}
      </Field>
      {error && (
        <div class="notice bad" role="alert">
          <div>{error}</div>
          {errorLine && (
            <button type="button" onClick={() => selectLine(errorLine)}>
              {t().templates.goToLine(errorLine)}
            </button>
          )}
        </div>
      )}
    </div>
  );
}
