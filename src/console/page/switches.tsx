import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Button } from '../../ui/parts.js';
import { dateAndTime } from '../../ui/wording.js';
import { post, usePolled, whyNotDone } from './api.js';
import { Dialog, TextField } from './dialog.js';
import { useKeptRows } from './kept-rows.js';
import type { SwitchView } from './protocol.js';
import { inWords, namesOf, visible } from './words.js';

const REFRESH_MS = 3000;

export function Switches({ me }: { me: string }): VNode {
  const { view, problem, refresh } = usePolled<SwitchView[]>('switches', REFRESH_MS);
  const [rows] = useKeptRows(view ?? [], ({ tool }) => tool);
  const [filter, setFilter] = useState('');
  // The dialog keeps what was meant, even if someone else turns the switch meanwhile.
  const [meant, setMeant] = useState<{ tool: string; on: boolean }>();
  const matches = (tool: string): boolean =>
    `${tool} ${inWords(tool)}`.toLowerCase().includes(filter.trim().toLowerCase());

  async function turn({ reason }: Record<string, string>): Promise<string | undefined> {
    try {
      const now = await post<SwitchView[]>('switch', { ...meant, reason });
      const off = now.find(({ tool }) => tool === meant!.tool)?.off;
      return off && off.by !== me ? `Your answer changed nothing. ${offText(off, me)}` : undefined;
    } catch (error) {
      return whyNotDone(error);
    } finally {
      refresh();
    }
  }
  return (
    <>
      <div class="toolbar">
        <input
          type="search"
          aria-label="Find a tool"
          placeholder="Find a tool"
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
      </div>
      <ul class="switches">
        {rows
          .filter(({ key }) => matches(key))
          .map(({ key: tool, first, latest }) => {
            const off = latest?.off;
            const about = off ? offText(off, me) : first.description;
            return (
              <li key={tool} aria-label={inWords(tool)}>
                <span class={`badge ${off ? 'bad' : 'good'}`}>{off ? 'Off' : 'On'}</span>
                <div>
                  <h2 title={tool}>{inWords(tool)}</h2>
                  <p class="muted" title={about}>
                    {about}
                  </p>
                </div>
                <Button onClick={() => setMeant({ tool, on: !!off })}>
                  Switch {off ? 'on' : 'off'}
                </Button>
              </li>
            );
          })}
      </ul>
      {problem && (
        <p class="note bad" role="alert">
          {problem}
        </p>
      )}
      {meant && (
        <Dialog
          title={`Switch “${inWords(meant.tool)}” ${meant.on ? 'on' : 'off'} for everyone?`}
          action={`Switch it ${meant.on ? 'on' : 'off'}`}
          onSubmit={turn}
          onClose={() => setMeant(undefined)}
        >
          <p>
            {meant.on
              ? 'Its calls work again, and the tasks that waited for it go on.'
              : 'Within two seconds its calls are refused. Its tasks and requests wait until it is back on.'}
          </p>
          <TextField name="reason" label="Reason" />
        </Dialog>
      )}
    </>
  );
}

function offText({ at, by, reason }: NonNullable<SwitchView['off']>, me: string): string {
  const who = by ? ` by ${namesOf([by], me)}` : '';
  return `Switched off${who} on ${dateAndTime(at)}${reason ? `: ${visible(reason)}` : '.'}`;
}
