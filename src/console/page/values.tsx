// Shows JSON as tables, for people who don't read JSON. Nothing is left out or rounded.
import type { ComponentChildren, VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { inWords, visible } from './words.js';

type Fields = Record<string, unknown>;

/** Digits are grouped only in sums, since a year or an order's number would look wrong. */
const SUM = /amount|total|price|cost|balance/i;
const MOST_COLUMNS = 4;
const DEEPEST = 4;

export function Values({ text, label }: { text: string; label: string }): VNode {
  return useMemo(
    () => (
      <div class="values" role="group" aria-label={label}>
        {shown(JSON.parse(text), '', 0)}
      </div>
    ),
    [text, label],
  );
}

function shown(value: unknown, name: string, depth: number): ComponentChildren {
  if (typeof value === 'string') return value.trim() ? visible(value) : <i>blank</i>;
  if (typeof value === 'boolean') return value ? 'Yes' : 'No';
  if (typeof value === 'number')
    return SUM.test(name) ? (
      <b>{value.toLocaleString([], { maximumSignificantDigits: 21 })}</b>
    ) : (
      value
    );
  if (Object.keys(value ?? {}).length === 0) return <i>none</i>;
  if (depth >= DEEPEST) return visible(JSON.stringify(value));
  if (Array.isArray(value)) return list(value, name, depth + 1);
  return (
    <dl>
      {Object.entries(value as Fields).map(([key, field]) => (
        <div class={isNested(field) ? 'nested' : undefined}>
          <dt title={key}>{inWords(key)}</dt>
          <dd>{shown(field, key, depth + 1)}</dd>
        </div>
      ))}
    </dl>
  );
}

function list(items: unknown[], name: string, depth: number): VNode {
  const columns = items.every(isFlatRecord) ? [...new Set(items.flatMap(Object.keys))] : [];
  if (columns.length === 0 || columns.length > MOST_COLUMNS)
    return (
      <ol>
        {items.map((item) => (
          <li>{shown(item, name, depth)}</li>
        ))}
      </ol>
    );
  const cell = (item: Fields, key: string): VNode => (
    <td>{Object.hasOwn(item, key) && shown(item[key], key, depth)}</td>
  );
  return (
    <table>
      <thead>
        <tr>
          {columns.map((key) => (
            <th title={key}>{inWords(key)}</th>
          ))}
        </tr>
      </thead>
      <tbody>
        {(items as Fields[]).map((item) => (
          <tr>{columns.map((key) => cell(item, key))}</tr>
        ))}
      </tbody>
    </table>
  );
}

function isNested(value: unknown): value is object {
  return typeof value === 'object' && value !== null && Object.keys(value).length > 0;
}

function isFlatRecord(value: unknown): value is Fields {
  return isNested(value) && !Array.isArray(value) && !Object.values(value).some(isNested);
}
