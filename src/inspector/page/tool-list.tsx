import { Fragment, type VNode } from 'preact';
import { moveByArrows } from '../../ui/keyboard.js';
import { useMemory } from '../../ui/memory.js';
import { Button } from '../../ui/parts.js';
import { byId, chooseTool } from './navigation.js';
import type { ToolView } from './protocol.js';
import { openPane, state, switchOf } from './state.js';

/** Lists the tools that match the filter under their toolsets, with the best match first. */
export function ToolList(): VNode {
  const [filter, setFilter] = useMemory('filter', '');
  const shown = state.tools
    .map((tool) => ({ tool, rank: rankOf(tool, wordsOf(filter)) }))
    .filter(({ rank }) => rank >= 0)
    .sort((a, b) => a.rank - b.rank)
    .map(({ tool }) => tool);
  const chosen = shown.find(({ name }) => openPane() === 'tool' && name === state.wantedTool);
  const groups = Map.groupBy(shown, ({ toolset }) => toolset ?? 'Other tools');
  const entry = ({ name, effect }: ToolView): VNode => (
    <li key={name}>
      <Button
        data-key={`tool ${name}`}
        aria-label={name}
        aria-current={name === chosen?.name}
        tabIndex={name === (chosen ?? shown[0])?.name ? 0 : -1}
        onClick={() => chooseTool(name)}
      >
        <span class="mono">{name}</span>
        {switchOf(name) ? <small class="off">disabled</small> : <small>{effect}</small>}
      </Button>
    </li>
  );
  return (
    <>
      <input
        id="filter"
        type="search"
        placeholder="Filter tools"
        aria-label="Filter tools"
        aria-keyshortcuts="/"
        value={filter}
        onInput={(event) => setFilter(event.currentTarget.value)}
        onKeyDown={pickFirst}
      />
      <div id="tools" onKeyDown={moveByArrows}>
        {[...groups].map(([title, tools]) => (
          <Fragment key={title}>
            <h2>{title}</h2>
            <ul aria-label={title}>{tools.map(entry)}</ul>
          </Fragment>
        ))}
        {filter !== '' && shown.length === 0 && <p class="muted">No tool matches.</p>}
      </div>
    </>
  );
}

function pickFirst(event: KeyboardEvent): void {
  const { key, ctrlKey, metaKey, isComposing } = event;
  if (ctrlKey || metaKey || isComposing || !['Enter', 'ArrowDown'].includes(key)) return;
  event.preventDefault();
  const first = byId('tools').querySelector('button');
  first?.focus();
  first?.click();
}

/** Lower is better, and -1 is no match. A name counts for more than a description that mentions it. */
function rankOf({ name, toolset = '', description }: ToolView, words: string[]): number {
  const own = wordsOf(name);
  const isIn = (...texts: string[]): boolean =>
    words.every((word) => texts.some((text) => text.toLowerCase().includes(word)));
  return [
    own.toSorted().join() === words.toSorted().join() || own.join('') === words.join(''),
    isIn(name) && words.some((word) => name.toLowerCase().startsWith(word)),
    isIn(name),
    isIn(name, toolset),
    isIn(name, toolset, description),
  ].indexOf(true);
}

function wordsOf(text: string): string[] {
  const spaced = text.replace(/(\p{Ll})(\p{Lu})/gu, '$1 $2');
  return spaced.toLowerCase().match(/[^\s_-]+/g) ?? [];
}
