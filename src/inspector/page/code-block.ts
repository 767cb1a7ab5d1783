import { announce, button, h } from './dom.js';
import { isJson } from '../../ui/json-text.js';

const JSON_TOKEN = /("(?:[^"\\]|\\.)*"(?:\s*:)?|-?\d[\d.eE+-]*|true|false|null)/;
const LONGEST_COLOURED = 30_000;

/** Shows text exactly as it is. JSON is coloured. */
export function codeBlock(text: string, label: string): HTMLElement {
  const parts = text.length <= LONGEST_COLOURED && isJson(text) ? coloured(text) : [text];
  return h('pre', { tabindex: '0', role: 'group', 'aria-label': label }, ...parts);
}

export function copyButton(text: string, what: string): HTMLElement {
  async function write(copy: HTMLElement): Promise<void> {
    copy.textContent = await navigator.clipboard.writeText(text).then(
      () => 'Copied',
      () => 'Not copied',
    );
    announce(copy.textContent);
    setTimeout(() => (copy.textContent = 'Copy'), 1500);
  }
  return button('Copy', ({ target }) => void write(target as HTMLElement), {
    class: 'quiet',
    'aria-label': `Copy ${what}`,
    'data-key': `copy ${what}`,
  });
}

function coloured(json: string): (Node | string)[] {
  return json.split(JSON_TOKEN).flatMap<Node | string>((part, index) => {
    // Compact JSON has no spaces to wrap at.
    if (index % 2 === 0) return part.endsWith(',') ? [part, h('wbr')] : part;
    const kind = part.endsWith(':') ? 'key' : part.startsWith('"') ? 'string' : 'literal';
    return h('span', { class: `json-${kind}` }, part);
  });
}
