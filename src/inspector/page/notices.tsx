import type { VNode } from 'preact';
import { useLayoutEffect } from 'preact/hooks';
import { count } from '../../ui/wording.js';
import { byId } from './navigation.js';
import { state } from './state.js';

/** A load or a request that takes this long gets a notice. */
export const SLOW_MS = 3000;

export function Health(): VNode {
  const [tone, text] = health();
  return (
    <span class={`badge ${tone}`} role="status">
      {text}
    </span>
  );
}

function health(): [tone: string, text: string] {
  const { trouble, status, tools } = state;
  if (trouble) return ['bad', trouble.badge];
  if (!status || status.loadingMs !== undefined) return ['busy', 'Loading'];
  if (status.loadError) return ['bad', 'Load failed'];
  const reloads = status.generation > 1 ? ` · ${count(status.generation - 1, 'reload')}` : '';
  return ['good', count(tools.length, 'tool') + reloads];
}

/** What is wrong with the server, the store or the project. */
export function Notices(): VNode {
  const { generation = 0, loadingMs = 0, loadError, storeError } = state.status ?? {};
  const kept = generation > 0 ? 'The last good tools still work.' : 'Fix it and save.';
  const slow = {
    title: `The project is still loading. ${kept}`,
    detail: 'A top-level await or a provider may be waiting for something that never comes.',
  };
  const notices = [
    state.trouble ?? { title: 'The store can’t be read.', detail: storeError },
    loadingMs > SLOW_MS ? slow : { title: `The project didn’t load. ${kept}`, detail: loadError },
  ];
  // Where the page scrolls, the notices stay on top, and what is brought into view must clear them.
  useLayoutEffect(() => {
    document.documentElement.style.scrollPaddingTop = `${byId('notices').offsetHeight}px`;
  });
  return (
    <div id="notices">
      {notices.map(({ title, detail }) => (
        <div class="notice" role="alert">
          {detail && <strong>{title}</strong>}
          {detail && <pre tabIndex={0}>{detail}</pre>}
        </div>
      ))}
    </div>
  );
}
