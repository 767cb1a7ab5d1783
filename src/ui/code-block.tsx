import type { ComponentChildren, VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { isJson } from './json-text.js';
import { announce, Button } from './parts.js';

const JSON_TOKEN = /("(?:[^"\\]|\\.)*"(?:\s*:)?|-?\d[\d.eE+-]*|true|false|null)/;
const LONGEST_COLOURED = 30_000;

/** Shows text exactly as it is. JSON is coloured. */
export function CodeBlock({ text, label }: { text: string; label: string }): VNode {
  return useMemo(
    () => (
      <pre tabIndex={0} role="group" aria-label={label}>
        {text.length <= LONGEST_COLOURED && isJson(text) ? coloured(text) : text}
      </pre>
    ),
    [text, label],
  );
}

export function CopyButton({ text, what }: { text: string; what: string }): VNode {
  const [label, setLabel] = useState('Copy');
  async function copy(): Promise<void> {
    const ending = await navigator.clipboard.writeText(text).then(
      () => 'Copied',
      () => 'Not copied',
    );
    setLabel(ending);
    announce(ending);
    setTimeout(() => setLabel('Copy'), 1500);
  }
  return (
    <Button class="quiet" aria-label={`Copy ${what}`} onClick={copy}>
      {label}
    </Button>
  );
}

function coloured(json: string): ComponentChildren {
  return json.split(JSON_TOKEN).map((part, index) => {
    // Compact JSON has no spaces to wrap at.
    if (index % 2 === 0) return part.endsWith(',') ? [part, <wbr />] : part;
    const kind = part.endsWith(':') ? 'key' : part.startsWith('"') ? 'string' : 'literal';
    return <span class={`json-${kind}`}>{part}</span>;
  });
}
