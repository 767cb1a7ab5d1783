import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import { type Field, readJson, readNumber, textOf } from './form-fields.js';
import { sameJson } from './json-text.js';
import { Check, TextBox } from './parts.js';
import { choicesOf } from './schema-shape.js';

interface Props {
  field: Field;
  /** The id and the ARIA attributes that tie the control to its label. */
  labels: object;
  onChange: (value: unknown) => void;
}

/** The control for a value that has no fields of its own. */
export function PlainControl({ field, labels, onChange }: Props): VNode {
  const { name, control, schema, value, required } = field;
  const typed = useRef<string>(undefined);
  const hint = 'default' in schema ? `Default: ${JSON.stringify(schema.default)}` : undefined;
  const own = { ...labels, 'aria-required': required, 'data-key': field.key, spellcheck: false };

  if (control === 'choice') {
    const choices = choicesOf(schema)!;
    return (
      <select
        {...own}
        onInput={(event) => onChange(choices[event.currentTarget.selectedIndex - 1])}
      >
        <option value="" selected={value === undefined}>
          {hint ?? 'Not set'}
        </option>
        {choices.map((choice) => (
          <option selected={choice === value}>{textOf(choice) || '""'}</option>
        ))}
      </select>
    );
  }
  // An empty box is left out unless it is marked as the empty string. Clearing a required one marks it.
  if (control === 'string') {
    return (
      <>
        <TextBox
          {...own}
          placeholder={hint}
          value={textOf(value)}
          onInput={(event) => onChange(event.currentTarget.value || (required ? '' : undefined))}
        />
        {!value && (
          <Check
            label={`${name} is the empty string`}
            checked={value === ''}
            onChange={(isEmpty) => onChange(isEmpty ? '' : undefined)}
          >
            Send ""
          </Check>
        )}
      </>
    );
  }
  const read = control === 'number' ? readNumber : readJson;
  // Text stays as it was typed for as long as it means the value.
  const spellings = [typed.current, typeof value === 'string' ? value : undefined];
  const text = spellings.find((one) => one !== undefined && sameJson(read(one), value));
  const box = {
    ...own,
    value: text ?? JSON.stringify(value, null, 2) ?? '',
    onInput: ({ target }: Event) =>
      onChange(read((typed.current = (target as HTMLInputElement).value))),
  };
  return control === 'number' ? (
    <input {...box} placeholder={hint} autocomplete="off" />
  ) : (
    <textarea {...box} class="mono" rows={2} placeholder={hint ?? 'JSON'} />
  );
}
