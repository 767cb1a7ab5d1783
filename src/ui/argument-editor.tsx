import type { VNode } from 'preact';
import { type Picks, rootField } from './form-fields.js';
import { parseExactly, sameJson } from './json-text.js';
import { SchemaForm } from './schema-form.js';
import type { Issue, Schema } from './views.js';

/** What has been entered. Both editors show it. `{}` is a draft with nothing in it. */
export interface Draft {
  text?: string;
  picks?: Picks;
  /** The schema that it was entered for. */
  schema?: Schema;
}

interface Props {
  schema: Schema;
  draft: Draft;
  onChange: (draft: Draft) => void;
}

/** The value behind each draft that the form wrote, in which a blank item isn't null yet. */
const entered = new WeakMap<Draft, unknown>();

/** The arguments as a model would send them. A draft that fitted its form follows a change of schema. */
export function draftText(schema: Schema, draft: Draft): string {
  const { text, picks = {}, schema: old } = draft;
  if (text === undefined) return formText(schema, {}, {});
  const fitted = old && old !== schema && (entered.has(draft) || fits(old, text, picks));
  const isOutdated = fitted && !fits(schema, text, picks);
  return isOutdated ? formText(schema, parseExactly(text), picks) : text;
}

/** Whether the form can show everything in the draft. */
export function formHolds(schema: Schema, draft: Draft): boolean {
  return fits(schema, draftText(schema, draft), draft.picks ?? {});
}

function fits(schema: Schema, text: string, picks: Picks): boolean {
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
          const next = { text: formText(schema, changed, nextPicks), picks: nextPicks, schema };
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
      onInput={(event) => onChange({ text: event.currentTarget.value, schema })}
    />
  );
}
