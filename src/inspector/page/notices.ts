import { byId, h, patch } from './dom.js';
import type { StatusView } from './protocol.js';
import { count } from './wording.js';

/** A load or a request that takes this long gets a notice. */
export const SLOW_MS = 3000;

/** Says how the project and its store are. */
export function showHealth(
  { generation, loadingMs, loadError, storeError }: StatusView,
  tools: number,
): void {
  const kept = generation > 0 ? 'The last good tools still work.' : 'Fix it and save.';
  if (loadingMs !== undefined && loadingMs > SLOW_MS) {
    const advice = 'A top-level await or a provider may be waiting for something that never comes.';
    setNotice('load-notice', `The project is still loading. ${kept}`, advice);
  } else setNotice('load-notice', `The project didn’t load. ${kept}`, loadError);
  setNotice('server-notice', 'The store can’t be read.', storeError);

  const reloads = generation > 1 ? ` · ${count(generation - 1, 'reload')}` : '';
  if (loadingMs !== undefined) setStatus('Loading', 'busy');
  else if (loadError) setStatus('Load failed', 'bad');
  else setStatus(count(tools, 'tool') + reloads, 'good');
}

export function showDisconnected(reason: string): void {
  setStatus('Disconnected', 'bad');
  setNotice('server-notice', 'Disconnected.', reason);
}

export function showNotAnswering(): void {
  setStatus('Not answering', 'bad');
  const advice =
    'A tool or a file that is loading may be stuck in a loop, or the store may be slow.';
  setNotice('server-notice', 'The inspector isn’t answering.', advice);
}

/** Shows a problem above the page, or with no detail, takes it away. */
function setNotice(
  id: 'load-notice' | 'server-notice',
  title: string,
  detail: string | undefined,
): void {
  patch(byId(id), ...(detail ? [h('strong', {}, title), h('pre', { tabindex: '0' }, detail)] : []));
  // Where the page scrolls, the notices stay on top, and what is brought into view must clear them.
  document.documentElement.style.scrollPaddingTop = `${byId('notices').offsetHeight}px`;
}

function setStatus(text: string, tone: string): void {
  byId('status').className = `badge ${tone}`;
  patch(byId('status'), text);
}
