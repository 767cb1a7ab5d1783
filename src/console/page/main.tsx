import { render, type ComponentChildren, type VNode } from 'preact';
import { useEffect, useLayoutEffect } from 'preact/hooks';
import { useRedraw } from '../../ui/memory.js';
import { guardPresses } from '../../ui/presses.js';
import { usePolled, type Polled } from './api.js';
import { Audit } from './audit.js';
import { Inbox } from './inbox.js';
import { Outcomes } from './outcomes.js';
import type { InboxView, OutcomesView } from './protocol.js';
import { Switches } from './switches.js';
import { nameOf } from './words.js';

const INBOX_MS = 3000;
/** Listing unknown outcomes tries their locks, so it is done less often. */
const OUTCOMES_MS = { shown: 10_000, hidden: 60_000 };

interface Section {
  hash: string;
  name: string;
  count?: number | undefined;
  content: ComponentChildren;
}

function Console(): VNode {
  const inbox = usePolled<InboxView>('inbox', INBOX_MS);
  const redraw = useRedraw();
  useLayoutEffect(() => addEventListener('hashchange', redraw), []);
  const { view } = inbox;
  if (!view) return <p class="empty">{inbox.problem ?? 'Loading…'}</p>;
  // Nothing that one person was shown stays for the next who signs in.
  const key = JSON.stringify(view.me);
  if (view.me.isOperator) return <OperatorPage key={key} inbox={inbox} />;
  return <Page key={key} inbox={inbox} others={[]} problem={inbox.problem} />;
}

function OperatorPage({ inbox }: { inbox: Polled<InboxView> }): VNode {
  const { id, maySwitch } = inbox.view!.me;
  const { hash } = location;
  const outcomes = usePolled<OutcomesView>(
    'outcomes',
    OUTCOMES_MS[hash === '#settle' ? 'shown' : 'hidden'],
  );
  const others: Section[] = [
    {
      hash: '#settle',
      name: 'To settle',
      count: outcomes.view ? outcomes.view.outcomes.length + outcomes.view.more : 0,
      content: <Outcomes polled={outcomes} mayReconcile={maySwitch} />,
    },
    { hash: '#audit', name: 'Audit log', content: hash === '#audit' && <Audit /> },
  ];
  if (maySwitch)
    others.push({
      hash: '#switches',
      name: 'Switches',
      content: hash === '#switches' && <Switches me={id} />,
    });
  return <Page inbox={inbox} others={others} problem={inbox.problem ?? outcomes.problem} />;
}

function Page(props: {
  inbox: Polled<InboxView>;
  others: Section[];
  problem: string | undefined;
}): VNode {
  const { me, toDecide: count } = props.inbox.view!;
  const content = <Inbox polled={props.inbox} />;
  const sections = [{ hash: '#inbox', name: 'Inbox', count, content }, ...props.others];
  const current = sections.find(({ hash }) => hash === location.hash) ?? sections[0]!;
  useEffect(() => {
    document.title = `${count > 0 ? `(${count}) ` : ''}${current.name} · Console`;
  });
  return (
    <>
      <header class="top">
        <h1>Console</h1>
        <nav aria-label="Sections">
          {sections.map((section) => (
            <a href={section.hash} aria-current={section === current ? 'page' : undefined}>
              {section.name}
              {section.count !== undefined && (
                <span class={section.count ? 'count' : 'count zero'}>
                  {section.count > 99 ? '99+' : section.count}
                </span>
              )}
            </a>
          ))}
        </nav>
        <p class="me muted" title={me.roles.join(', ')}>
          Signed in as <b>{nameOf(me)}</b>
        </p>
      </header>
      <main>
        {sections.map((section) => (
          <section key={section.hash} aria-label={section.name} hidden={section !== current}>
            {section.content}
          </section>
        ))}
      </main>
      {props.problem && (
        <p class="offline" role="alert">
          {props.problem} This page may be out of date.
        </p>
      )}
    </>
  );
}

guardPresses();
render(<Console />, document.getElementById('console')!);
