import { ask, reasonOf } from './api.js';
import { codeBlock, copyButton } from './code-block.js';
import { fill, h, part } from './dom.js';
import { recall, remember } from './memory.js';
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
export function listingPanel(tool: ToolView): HTMLElement {
  const format = h(
    'select',
    { 'aria-label': 'Format', 'data-key': 'format', onchange: () => void show() },
    ...Object.entries(FORMATS).map(([value, label]) => h('option', { value }, label)),
  );
  const strict = h('input', {
    type: 'checkbox',
    'data-key': 'strict',
    onchange: () => void show(),
  });
  const copy = h('span', { class: 'end' });
  const output = h('div', { class: 'stack' });
  let latest = 0;

  async function show(): Promise<void> {
    const request = ++latest;
    remember('format', format.value);
    remember('strict', strict.checked);
    strict.disabled = !HAS_STRICT_MODE.includes(format.value);
    const query = new URLSearchParams({ tool: tool.name, format: format.value });
    if (strict.checked && !strict.disabled) query.set('strict', '');
    try {
      const { entry, whyNotStrict } = await ask<ListingView>(`listing?${query}`);
      if (request !== latest) return;
      const text = JSON.stringify(entry, null, 2);
      const note = whyNotStrict && `Listed without strict mode: ${whyNotStrict}.`;
      fill(copy, copyButton(text, 'the schema'));
      fill(output, note && h('p', { class: 'note wait' }, note), codeBlock(text, 'Schema'));
    } catch (error) {
      fill(output, h('p', { class: 'note bad' }, reasonOf(error)));
    }
  }

  format.value = recall<string>('format') ?? 'openai';
  strict.checked = recall<boolean>('strict') ?? false;
  void show();
  const strictLabel = h('label', { class: 'check' }, strict, 'Strict');
  return h(
    'div',
    { class: 'stack listing' },
    h('div', { class: 'row' }, format, strictLabel, copy),
    output,
    tool.returns && part('Returns', codeBlock(JSON.stringify(tool.returns, null, 2), 'Returns')),
  );
}
