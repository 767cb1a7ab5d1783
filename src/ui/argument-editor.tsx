import type { VNode } from 'preact';
import { type Picks, rootField } from './form-fields.js';
import { parseExactly, sameJson } from './json-text.js';
import { SchemaForm } from './schema-form.js';
import type { Issue, Schema } from './views.js';

/** What has been entered. Both editors show it. `{}` is a draft with nothing in it. */
export interface Draft {
  text?: string;
  picks?: Picks;
}

interface Props {
  schema: Schema;
  draft: Draft;
  onChange: (draft: Draft) => void;
}

/** The value behind each draft that the form wrote, in which a blank item isn't null yet. */
const entered = new WeakMap<Draft, unknown>();

/** The arguments as a model would send them. */
export function draftText(schema: Schema, draft: Draft): string {
  return draft.text ?? formText(schema, {}, {});
}

/** Whether the form can show everything in the draft. */
export function formHolds(schema: Schema, { text, picks = {} }: Draft): boolean {
  if (text === undefined) return true;
  const value = parseExactly(text);
  return sameJson(rootField('', schema, value, picks).value ?? {}, value);
}

function formText(schema: Schema, value: unknown, picks: Picks): string {
  return JSON.stringify(rootField('', schema, value, picks).value ?? {}, null, 2);
}

/** `name` labels a schema that is one value, and not an object of fields. */
export function FormEditor(props: Props & { name: string; issues?: Issue[] | undefined }): VNode {
  const { name, schema, draft, issues, onChange } = props;
  const value = entered.has(draft) ? entered.get(draft) : parseExactly(draftText(schema, draft));
  const { picks = {} } = draft;
  return (
    <div class="stack">
      {!entered.has(draft) && !formHolds(schema, draft) && (
        <p class="note wait">
          The form can’t show these arguments exactly. Their JSON text is sent until you change a
          field here.
        </p>
      )}
      <SchemaForm
        field={rootField(name, schema, value, picks)}
        issues={issues}
        onChange={(changed, _path, repick) => {
          const nextPicks = repick?.(picks) ?? picks;
          const next = { text: formText(schema, changed, nextPicks), picks: nextPicks };
          entered.set(next, changed);
          onChange(next);
        }}
      />
    </div>
  );
}

export function JsonEditor({ schema, draft, onChange }: Props): VNode {
  return (
    <textarea
      class="mono"
      rows={9}
      spellcheck={false}
      aria-label="Arguments as JSON"
      data-key="json"
      value={draftText(schema, draft)}
      onInput={(event) => onChange({ text: event.currentTarget.value })}
    />
  );
}
