import type { VNode } from 'preact';
import { useId, useMemo, useRef } from 'preact/hooks';
import { type Field, type Picks, withoutItem } from './form-fields.js';
import { isObject } from './json-text.js';
import { focusSoon } from './keyboard.js';
import { Button, Check } from './parts.js';
import { PlainControl } from './plain-control.js';
import { summaryOf } from './schema-shape.js';
import type { Issue } from './views.js';

/** Takes a field's new value, the path of the field that was edited, and any change to the picks. */
type Change = (value: unknown, path: string, repick?: (picks: Picks) => Picks) => void;

interface Props {
  field: Field;
  marks: Map<Field | undefined, Issue[]>;
  onChange: Change;
}

/** The form for a root field. An issue stays under its field until that field is changed. */
export function SchemaForm(props: Omit<Props, 'marks'> & { issues: Issue[] | undefined }): VNode {
  const { field, issues } = props;
  const open = useMemo(() => new Set(issues), [issues]);
  const flat = (one: Field): Field[] => [one, ...one.children.flatMap(flat)];
  const fields = flat(field);
  const marks = Map.groupBy(open, ({ path }) => fields.findLast((one) => isWithin(path, one.path)));
  const onChange: Change = (value, path, repick) => {
    for (const [marked, own] of marks)
      if (marked && isWithin(path, marked.path)) own.forEach((issue) => open.delete(issue));
    props.onChange(value, path, repick);
  };
  const isEmpty = ['none', 'object'].includes(field.control) && field.children.length === 0;
  if (isEmpty) return <p class="muted">There is nothing to fill in.</p>;
  const Root = field.control === 'object' ? Group : Labelled;
  return <Root field={field} marks={marks} onChange={onChange} />;
}

function isWithin(path: string, outer: string): boolean {
  return ['.', '['].some((next) => `${path}.`.startsWith(outer + next));
}

/** A control with its label, its description and its issues. */
function Labelled({ field, marks, onChange }: Props): VNode {
  const { name, path, key, schema, required, nullable, isGroup, control, value } = field;
  const id = useId();
  /** What comes back when the field is included again, or is no longer null. */
  const last = useRef<unknown>(undefined);
  if (control !== 'none') last.current = value;
  const isNull = nullable && value === null;
  const issues = marks
    .get(field)
    ?.map((one) => (one.path === path ? one.text : `${one.path}: ${one.text}`));
  const labels = {
    id,
    'aria-labelledby': `${id}-name`,
    'aria-describedby': `${id}-rules ${id}-help ${id}-issue`,
    'aria-invalid': issues && true,
  };
  const include = (isOn: boolean): void =>
    onChange(isOn ? last.current : undefined, path, (picks) => ({
      ...picks,
      [key]: isOn ? '' : undefined,
    }));
  const plain = (
    <PlainControl field={field} labels={labels} onChange={(next) => onChange(next, path)} />
  );
  return (
    <div class="field">
      <div class="field-head">
        <label class="name" id={`${id}-name`} for={id}>
          {name}
        </label>
        <span class="rules" id={`${id}-rules`}>
          {[summaryOf(schema), !required && 'optional'].filter(Boolean).join(' · ')}
        </span>
        {nullable && (
          <Check
            label={`${name} is null`}
            checked={isNull}
            onChange={(isOn) => onChange(isOn ? null : last.current, path)}
          >
            null
          </Check>
        )}
      </div>
      {typeof schema.description === 'string' && (
        <p class="help" id={`${id}-help`}>
          {schema.description}
        </p>
      )}
      {isGroup && !required && !isNull && (
        <Check checked={control !== 'none'} onChange={include}>{`Include ${name}`}</Check>
      )}
      {control !== 'none' && (
        <div class="control">
          {['object', 'list', 'union'].includes(control) ? (
            <div role="group" {...labels}>
              <Group field={field} marks={marks} onChange={onChange} />
            </div>
          ) : (
            plain
          )}
        </div>
      )}
      <p class="issue" id={`${id}-issue`}>
        {issues?.join('\n')}
      </p>
    </div>
  );
}

function Group(props: Props): VNode {
  const { field, marks, onChange } = props;
  if (field.control === 'list') return <List {...props} />;
  if (field.control === 'union') return <Union {...props} />;
  return (
    <div class="fields">
      {field.children.map((child) => (
        <Labelled
          key={child.name}
          field={child}
          marks={marks}
          onChange={(value, ...rest) =>
            onChange({ ...(field.value as object), [child.name]: value }, ...rest)
          }
        />
      ))}
    </div>
  );
}

function List({ field, marks, onChange }: Props): VNode {
  const { name, path, children } = field;
  const values = field.value as unknown[];
  const add = useRef<HTMLButtonElement>(null);
  /** Rises with each removal, so that no item takes over what its neighbour's controls kept. */
  const removals = useRef(0);
  const append = (): void => {
    onChange([...values, undefined], path);
    focusSoon(() =>
      add.current?.previousElementSibling?.querySelector('input, select, textarea, button'),
    );
  };
  const remove = (index: number): void => {
    removals.current++;
    onChange(values.toSpliced(index, 1), path, (picks) => withoutItem(picks, path, index));
    add.current?.focus();
  };
  return (
    <div class="fields">
      {children.map((child, index) => (
        <div class="item" key={`${removals.current} ${index}`}>
          <Labelled
            field={child}
            marks={marks}
            onChange={(value, ...rest) => onChange(values.with(index, value), ...rest)}
          />
          <Button
            class="quiet"
            aria-label={`Remove ${child.name}`}
            data-acts
            onClick={() => remove(index)}
          >
            Remove
          </Button>
        </div>
      ))}
      <button type="button" ref={add} onClick={append}>{`Add to ${name}`}</button>
    </div>
  );
}

function Union({ field, marks, onChange }: Props): VNode {
  const { name, path, key, kinds = [], kind = '', children } = field;
  /** What was entered for each kind, in case it is picked again. */
  const entered = useRef(new Map<string, unknown>()).current.set(kind, field.value);
  const pick = (next: string): void => {
    const carried = isObject(field.value) ? field.value : undefined;
    onChange(entered.get(next) ?? carried, path, (picks) => ({ ...picks, [key]: next }));
  };
  // An edit settles the kind, though the value may now fit another as well.
  const edit: Change = (value, edited, repick = (picks) => picks) =>
    onChange(value, edited, (picks) => ({ ...repick(picks), [key]: kind }));
  return (
    <div class="fields">
      <select
        aria-label={`Kind of ${name}`}
        data-key={`kind ${key}`}
        value={kind}
        onInput={(event) => pick(event.currentTarget.value)}
      >
        {kinds.map((title) => (
          <option value={title}>{title}</option>
        ))}
      </select>
      <Labelled key={kind} field={children[0]!} marks={marks} onChange={edit} />
    </div>
  );
}
