import type { ComponentChildren, JSX } from 'preact';
import { useId } from 'preact/hooks';
import { t } from '../i18n/index.ts';

interface ControlProps<Value = string> {
  label: string;
  value: Value;
  onChange: (value: Value) => void;
}
type InputAttributes = Partial<
  Pick<HTMLInputElement, 'placeholder' | 'required' | 'min' | 'max' | 'pattern' | 'maxLength'>
>;

export function Form({ onSubmit, ...props }: { onSubmit: () => void; class?: string; children: ComponentChildren }) {
  const submit = (event: Event) => {
    event.preventDefault();
    onSubmit();
  };
  return <form {...props} onSubmit={submit} />;
}

interface FieldProps {
  label: string;
  hint?: string;
  class?: string;
  children: (attributes: { id: string; 'aria-describedby'?: string }) => JSX.Element;
}

export function Field({ label, hint, class: className = '', children }: FieldProps) {
  const id = useId();
  return (
    <div class={`field ${className}`}>
      <label for={id}>{label}</label>
      {children({ id, 'aria-describedby': hint && `${id}-hint` })}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

type TextFieldProps = ControlProps &
  InputAttributes &
  Pick<FieldProps, 'hint' | 'class'> & {
    type?: 'text' | 'search' | 'number' | 'password';
    suggestions?: string[];
    /** Called when the user leaves the field or presses Enter, if its value has changed. */
    onCommit?: () => void;
  };

export function TextField({
  label,
  hint,
  class: className,
  onChange,
  onCommit,
  suggestions,
  type,
  ...input
}: TextFieldProps) {
  return (
    <Field label={label} hint={hint} class={className}>
      {(attributes) => (
        <>
          <input
            {...attributes}
            {...input}
            // eslint-disable-next-line @typescript-eslint/no-unnecessary-type-assertion -- Preact's props reject a union of types.
            type={(type ?? 'text') as 'text'}
            list={suggestions && `${attributes.id}-list`}
            autocomplete="off"
            autocapitalize="off"
            spellcheck={false}
            onInput={(event) => onChange(event.currentTarget.value)}
            onChange={onCommit}
          />
          {suggestions && (
            <datalist id={`${attributes.id}-list`}>
              {suggestions.map((value) => (
                <option key={value} value={value} />
              ))}
            </datalist>
          )}
        </>
      )}
    </Field>
  );
}

/** `options` has the label of each value. */
type ChoiceProps<Value extends string> = ControlProps<Value> & { options: Record<Value, string> };

export function SelectField<Value extends string>(props: ChoiceProps<Value> & Pick<FieldProps, 'hint' | 'class'>) {
  const { value, options, onChange, ...field } = props;
  return (
    <Field {...field}>
      {(attributes) => (
        <select {...attributes} value={value} onChange={(event) => onChange(event.currentTarget.value as Value)}>
          {Object.entries<string>(options).map(([option, label]) => (
            <option key={option} value={option}>
              {label}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}

export function RadioGroup<Value extends string>({ label, value, options, onChange }: ChoiceProps<Value>) {
  const name = useId();
  return (
    <fieldset class="choice">
      <legend>{label}</legend>
      {Object.entries<string>(options).map(([option, text]) => (
        <label key={option}>
          <input type="radio" name={name} checked={option === value} onChange={() => onChange(option as Value)} />
          {text}
        </label>
      ))}
    </fieldset>
  );
}

/** A button that opens the browser's file picker. */
export function FileButton({ label, onSelect }: { label: string; onSelect: (file: File) => void }) {
  const onChange = ({ currentTarget: input }: { currentTarget: HTMLInputElement }) => {
    if (input.files?.[0]) onSelect(input.files[0]);
    input.value = '';
  };
  return (
    <label class="button file">
      {label}
      <input type="file" onChange={onChange} />
    </label>
  );
}

export function LanguageField(props: Omit<TextFieldProps, 'label'>) {
  const suggestions = ['en', 'ko', 'ja', 'zh-CN', 'zh-TW', 'de', 'es', 'fr', 'pt-BR'];
  return (
    <TextField {...props} class="narrow" label={t().options.language} placeholder={t().tag} suggestions={suggestions} />
  );
}

export function JavascriptField(props: Omit<ControlProps<'auto' | 'never' | 'always'>, 'label'>) {
  return <SelectField {...props} label="JavaScript" options={t().options.javascriptModes} />;
}
