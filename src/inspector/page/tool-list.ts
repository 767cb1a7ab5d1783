import { byId, fill, h } from './dom.js';
import type { ToolView } from './protocol.js';

/** Lists the tools that match the filter, under their toolsets. */
export function showToolList(
  tools: ToolView[],
  chosen: string | undefined,
  choose: (name: string) => void,
): void {
  const filter = byId<HTMLInputElement>('filter').value.trim().toLowerCase();
  const shown = tools.filter(({ name, toolset = '', description }) =>
    `${name} ${toolset} ${description}`.toLowerCase().includes(filter),
  );
  const tabStop = shown.find(({ name }) => name === chosen) ?? shown[0];

  const item = (tool: ToolView): HTMLElement => {
    const attributes = {
      type: 'button',
      'data-key': tool.name,
      'aria-label': tool.name,
      'aria-current': String(tool.name === chosen),
      tabindex: tool === tabStop ? '0' : '-1',
      onclick: () => choose(tool.name),
    };
    const name = h('span', { class: 'mono' }, tool.name);
    return h('li', {}, h('button', attributes, name, h('small', {}, tool.policy.effect)));
  };

  const groups = [...new Set(shown.map(({ toolset }) => toolset))].flatMap((name) => {
    const title = name ?? 'Other tools';
    const members = shown.filter(({ toolset }) => toolset === name);
    return [h('h2', {}, title), h('ul', { 'aria-label': title }, ...members.map(item))];
  });
  const nothing = filter !== '' && shown.length === 0;
  fill(byId('tools'), ...groups, nothing && h('p', { class: 'muted' }, 'No tool matches.'));
}
