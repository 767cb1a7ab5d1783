import type { VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { Button, Placeholder } from '../../ui/parts.js';
import { reasonOf } from '../../ui/wording.js';
import { addressOf, get } from './api.js';
import { fieldsOf, TextField } from './dialog.js';
import type { AuditView, EntryView } from './protocol.js';
import { Values } from './values.js';
import { inWords, nameOf, visible, type Tone } from './words.js';

type Filters = Record<string, string>;

const TONES: Record<string, Tone> = {
  approved: 'good',
  succeeded: 'good',
  denied: 'bad',
  failed: 'bad',
  unknown: 'wait',
  disabled: 'wait',
};
const LABELS: Record<string, string> = {
  unknown: 'Outcome unknown',
  reconciled: 'Settled',
  disabled: 'Switched off',
  enabled: 'Switched on',
};

/** The log is read only when it is asked for, so its rows never move. */
export function Audit(): VNode {
  const [found, setFound] = useState<AuditView & { filters: Filters }>();
  const [problem, setProblem] = useState<string>();
  const [filters, setFilters] = useState<Filters>({});
  const turn = useRef(0);

  async function search(wanted: Filters, earlier: EntryView[] = []): Promise<void> {
    const mine = ++turn.current;
    const before = earlier.at(-1)?.id ?? '';
    try {
      const { entries, hasMore } = await get<AuditView>('audit', { ...wanted, before });
      if (mine !== turn.current) return;
      setFound({ entries: [...earlier, ...entries], hasMore, filters: wanted });
      setProblem(undefined);
    } catch (error) {
      setProblem(reasonOf(error));
    }
  }
  useEffect(() => void search({}), []);
  return (
    <>
      <form
        class="filters"
        role="search"
        onInput={(event) => setFilters(filtersIn(event.currentTarget))}
        onSubmit={(event) => {
          event.preventDefault();
          void search(filters);
        }}
      >
        <TextField name="subject" label="Subject" />
        <TextField name="person" label="Person" />
        <TextField name="tool" label="Tool" />
        <TextField name="since" label="From" type="date" />
        <TextField name="until" label="To" type="date" />
        <div class="buttons">
          <a class="button" href={addressOf('audit.csv', filters)} download>
            Export CSV
          </a>
          <button type="submit" class="primary">
            Search
          </button>
        </div>
      </form>
      {problem && (
        <p class="note bad" role="alert">
          {problem}
        </p>
      )}
      {found?.entries.length === 0 && (
        <Placeholder title="No entries">
          {Object.keys(found.filters).length > 0
            ? 'A filter must match exactly, as it is written in the log.'
            : 'Calls are recorded here once the application has turned the audit log on.'}
        </Placeholder>
      )}
      {!!found?.entries.length && (
        <table class="log">
          <thead>
            <tr>
              {['When', 'Event', 'Tool', 'Subject', 'For', 'By', 'Details'].map((name) => (
                <th>{name}</th>
              ))}
            </tr>
          </thead>
          {found.entries.map((entry) => (
            <Entry key={entry.id} entry={entry} />
          ))}
        </table>
      )}
      {found?.hasMore && (
        <Button onClick={() => search(found.filters, found.entries)}>Show older entries</Button>
      )}
    </>
  );
}

function Entry({ entry }: { entry: EntryView }): VNode {
  const { at, event, tool, subject, asker, by, details } = entry;
  const [isOpen, setOpen] = useState(false);
  return (
    <tbody>
      <tr>
        <td class="muted">
          {new Date(at).toLocaleString([], { dateStyle: 'medium', timeStyle: 'medium' })}
        </td>
        <td>
          <span class={`badge ${TONES[event] ?? 'plain'}`}>{LABELS[event] ?? inWords(event)}</span>
        </td>
        <td data-label="Tool">{visible(tool) || undefined}</td>
        <td data-label="Subject">{subject && visible(subject)}</td>
        <td data-label="For">{asker && nameOf(asker)}</td>
        <td data-label="By">{by && visible(by)}</td>
        <td>
          {details !== '{}' && (
            <Button class="quiet" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
              {isOpen ? 'Hide' : 'Show'}
            </Button>
          )}
        </td>
      </tr>
      {isOpen && (
        <tr class="details">
          <td colSpan={7}>
            <Values text={details} label="Details" />
          </td>
        </tr>
      )}
    </tbody>
  );
}

/** The dates are whole days where the viewer is. */
function filtersIn(form: HTMLFormElement): Filters {
  const { since, until, ...texts } = fieldsOf(form);
  const moment = (day: string | undefined, time: string): string =>
    new Date(`${day}T${time}`).toJSON() ?? '';
  const all = {
    ...texts,
    ...(since && { since: moment(since, '00:00') }),
    ...(until && { until: moment(until, '23:59:59.999') }),
  };
  return Object.fromEntries(
    Object.entries(all).flatMap(([name, text]) => (text.trim() ? [[name, text.trim()]] : [])),
  );
}
