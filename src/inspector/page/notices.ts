import { byId, fill, h } from './dom.js';

const shown = new Map<string, string | undefined>();

/** Shows a problem above the page, or with no detail, takes it away. */
export function setNotice(
  id: 'load-error' | 'server-error' | 'request-error',
  title: string,
  detail: string | undefined,
): void {
  // An alert is read aloud whenever it is redrawn.
  const text = detail && title + detail;
  if (shown.get(id) === text) return;
  shown.set(id, text);
  fill(byId(id), ...(detail ? [h('strong', {}, title), h('pre', { tabindex: '0' }, detail)] : []));
}

export function setStatus(text: string, tone: 'good' | 'bad'): void {
  const status = byId('status');
  status.className = `badge ${tone}`;
  if (status.textContent !== text) status.textContent = text;
}
