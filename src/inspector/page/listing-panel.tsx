import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { CodeBlock, CopyButton } from '../../ui/code-block.js';
import { useMemory } from '../../ui/memory.js';
import { Check, Part } from '../../ui/parts.js';
import { reasonOf } from '../../ui/wording.js';
import { ask } from './api.js';
import type { ListingView, ToolView } from './protocol.js';

const FORMATS = {
  openai: 'OpenAI Chat Completions',
  'openai-responses': 'OpenAI Responses',
  anthropic: 'Anthropic',
  gemini: 'Gemini',
  mcp: 'MCP',
};
const HAS_STRICT_MODE = ['openai', 'openai-responses', 'anthropic'];

/** Shows a tool as each provider is sent it, and the schema of its result. */
export function ListingPanel({ tool }: { tool: ToolView }): VNode {
  const [format, setFormat] = useMemory('format', 'openai');
  const [strict, setStrict] = useMemory('strict', false);
  const [view, setView] = useState<ListingView | string>();
  const canBeStrict = HAS_STRICT_MODE.includes(format);
  useEffect(() => {
    let isLatest = true;
    const query = new URLSearchParams({ tool: tool.name, format });
    if (strict && canBeStrict) query.set('strict', '');
    void ask<ListingView>(`listing?${query}`)
      .catch(reasonOf)
      .then((answer) => isLatest && setView(answer));
    return () => void (isLatest = false);
  }, [tool, format, strict]);
  const listing = typeof view === 'object' ? view : undefined;
  const text = listing && JSON.stringify(listing.entry, null, 2);
  return (
    <div class="stack listing">
      <div class="row">
        <select
          aria-label="Format"
          data-key="format"
          value={format}
          onInput={(event) => setFormat(event.currentTarget.value)}
        >
          {Object.entries(FORMATS).map(([value, label]) => (
            <option value={value}>{label}</option>
          ))}
        </select>
        <Check checked={strict} disabled={!canBeStrict} onChange={setStrict}>
          Strict
        </Check>
        <span class="end">{text && <CopyButton text={text} what="the schema" />}</span>
      </div>
      {typeof view === 'string' && <p class="note bad">{view}</p>}
      {listing?.whyNotStrict && (
        <p class="note wait">Listed without strict mode: {listing.whyNotStrict}.</p>
      )}
      {text && <CodeBlock text={text} label="Schema" />}
      {tool.returns && (
        <Part title="Returns">
          <CodeBlock text={JSON.stringify(tool.returns, null, 2)} label="Returns" />
        </Part>
      )}
    </div>
  );
}
