import { byId, h, patch } from './dom.js';
import type { ToolView } from './protocol.js';

/** Lists the tools that match the filter under their toolsets, with the best match first. */
export function showToolList(
  tools: ToolView[],
  chosen: string | undefined,
  choose: (name: string) => void,
): void {
  const filter = plain(byId<HTMLInputElement>('filter').value);
  const shown = tools
    .map((tool) => ({ tool, rank: rankOf(tool, filter) }))
    .filter(({ rank }) => rank >= 0)
    .sort((a, b) => a.rank - b.rank)
    .map(({ tool }) => tool);
  const tabStop = shown.find(({ name }) => name === chosen) ?? shown[0];

  const item = (tool: ToolView): HTMLElement => {
    const attributes = {
      type: 'button',
      'data-key': `tool ${tool.name}`,
      'aria-label': tool.name,
      'aria-current': String(tool.name === chosen),
      tabindex: tool === tabStop ? '0' : '-1',
      onclick: () => choose(tool.name),
    };
    const name = h('span', { class: 'mono' }, tool.name);
    return h(
      'li',
      { 'data-key': `item ${tool.name}` },
      h('button', attributes, name, h('small', {}, tool.policy.effect)),
    );
  };

  const groups = [...Map.groupBy(shown, ({ toolset }) => toolset ?? 'Other tools')].flatMap(
    ([title, members]) => [
      h('h2', {}, title),
      h('ul', { 'aria-label': title, 'data-key': `toolset ${title}` }, ...members.map(item)),
    ],
  );
  const nothing = filter !== '' && shown.length === 0;
  patch(byId('tools'), ...groups, nothing && h('p', { class: 'muted' }, 'No tool matches.'));
}

/** Lower is better, and -1 is no match. A name counts for more than a description that mentions it. */
function rankOf({ name, toolset = '', description }: ToolView, filter: string): number {
  const own = plain(name);
  return [
    own === filter,
    own.startsWith(filter),
    own.includes(filter),
    plain(toolset).includes(filter),
    plain(description).includes(filter),
  ].indexOf(true);
}

function plain(text: string): string {
  return text
    .toLowerCase()
    .replace(/[\s_-]+/g, ' ')
    .trim();
}
