import { Fragment } from 'react';

/** Any JSON value, as nested lists. */
export function Value({ value }: { value: unknown }) {
  const entries = typeof value === 'object' ? Object.entries(value ?? {}) : undefined;
  if (!entries) return <span>{String(value)}</span>;
  if (entries.length === 0) return <em>none</em>;
  if (Array.isArray(value)) {
    return (
      <ul>
        {value.map((item, index) => (
          <li key={index}>
            <Value value={item} />
          </li>
        ))}
      </ul>
    );
  }
  return (
    <dl>
      {entries.map(([name, item]) => (
        <Fragment key={name}>
          <dt>{name}</dt>
          <dd>
            <Value value={item} />
          </dd>
        </Fragment>
      ))}
    </dl>
  );
}
