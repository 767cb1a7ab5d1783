import type { Registry } from '../catalogue/registry.js';
import type { ToolSource } from '../core/definition.js';
import type { ToolSpec } from '../core/tool.js';
import { fromDefinition } from '../wiring/from-definition.js';

/** Lets a source replace the tools that it gave. Gives the function that ends that. */
export function watchSource(
  registry: Registry,
  source: ToolSource,
  first: readonly ToolSpec[],
): () => unknown {
  let given = first;
  let watching = true;
  const stop = source.watch?.((definitions) => {
    if (!watching) return;
    // A tool that the program has replaced or deleted stays as the program left it.
    const taken = given.filter((spec) => registry.get(spec.name)?.spec !== spec);
    const isFree = ({ name }: ToolSpec): boolean => !taken.some((spec) => spec.name === name);
    const specs = definitions
      .map((tool) => fromDefinition(tool, registry.defaults, source.name))
      .filter(isFree);
    registry.add(specs, new Set(given.filter(isFree).map(({ name }) => name)));
    given = [...taken, ...specs];
  });
  return () => {
    watching = false;
    return typeof stop === 'function' ? stop() : undefined;
  };
}
