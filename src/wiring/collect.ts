import { inspect } from 'node:util';
import {
  TOOL_DEFINITION,
  TOOL_SOURCE,
  type ToolDefinition,
  type ToolSource,
} from '../core/definition.js';
import { ConfigError } from '../core/errors.js';
import type { SharedPolicy } from '../core/policy.js';
import { clip } from '../core/text.js';
import { TOOL_HOST, type ToolHost } from '../core/tool-host.js';
import type { ToolSpec } from '../core/tool.js';
import { isThenable, type Constructor } from '../core/types.js';
import { isClass } from './class-source.js';
import { exportedToolsets } from './discover.js';
import { Disposer } from './disposer.js';
import { fromDefinition } from './from-definition.js';
import { ExportedFunction, fromFunction, type ToolFunction } from './from-function.js';
import { fromToolset, isToolset } from './from-toolset.js';
import { Injector } from './injector.js';
import { NO_HOST } from './no-host.js';
import type { Container, Provider } from './providers.js';

/** A `@Toolset` class or instance, a `defineTool` result, a documented function, or a remote server's tools. */
export type ToolItem = object;

/** Turns whatever a user gives a manager into tools, and owns what that takes. */
export class Collector {
  readonly host: ToolHost;
  readonly #disposer = new Disposer();
  readonly #injector: Injector;
  readonly #defaults: SharedPolicy;

  constructor(
    container: Container | undefined,
    providers: readonly Provider[],
    defaults: SharedPolicy,
  ) {
    this.#defaults = defaults;
    this.#injector = new Injector(container, providers, this.#disposer);
    this.host = container?.isRegistered(TOOL_HOST, true) ? container.resolve(TOOL_HOST) : NO_HOST;
  }

  /** Awaits promises, discovers paths and runs the providers' factories. */
  async start(given: readonly unknown[]): Promise<ToolItem[]> {
    const settled = await Promise.allSettled(given);
    // Owned before anything can fail, so that a failed start closes them.
    for (const outcome of settled) if (outcome.status === 'fulfilled') this.#own(outcome.value);
    const items: ToolItem[] = [];
    for (const outcome of settled) {
      if (outcome.status === 'rejected') throw outcome.reason;
      const { value } = outcome;
      if (typeof value === 'string' || value instanceof URL)
        items.push(...(await exportedToolsets(value, {})));
      else items.push(value as ToolItem);
    }
    await this.#injector.start();
    return items;
  }

  /** Makes the items' tools, and passes them all to `register`, which may refuse them. Gives each item's. */
  collect(
    items: readonly ToolItem[],
    register: (specs: ToolSpec[]) => void,
  ): [ToolItem, ToolSpec[]][] {
    // A class that two folders both export is one toolset.
    const distinct = items.filter(
      (item, index) => typeof item !== 'function' || items.indexOf(item) === index,
    );
    const instances = distinct.filter(
      (item) => typeof item === 'object' && isToolset(item?.constructor),
    );
    let made: [ToolItem, ToolSpec[]][] = [];
    this.#injector.adopting(instances, () => {
      made = distinct.map((item) => [item, [this.#toolsOf(item)].flat()]);
      register(made.flatMap(([, specs]) => specs));
    });
    for (const item of distinct) this.#own(item);
    return made;
  }

  onDispose(dispose: () => unknown): void {
    this.#disposer.own(dispose, dispose);
  }

  dispose(): Promise<void> {
    return this.#disposer.dispose();
  }

  #own(item: unknown): void {
    if (isSource(item)) this.#disposer.own(item, () => item.close());
  }

  #toolsOf(item: unknown): ToolSpec | ToolSpec[] {
    const defaults = this.#defaults;
    const { host } = this;
    const hasTools = (type: unknown): type is Constructor =>
      isToolset(type) || !!host.claims?.(type);
    if (hasTools(item))
      return fromToolset(item, defaults, host, () => this.#injector.toolset(item));
    if (typeof item === 'function' && !isClass(item))
      return fromFunction(item as ToolFunction, defaults);
    if (typeof item === 'object' && item !== null) {
      if (TOOL_DEFINITION in item) return fromDefinition(item as ToolDefinition, defaults);
      if (isSource(item))
        return item.tools.map((tool) => fromDefinition(tool, defaults, item.name));
      if (item instanceof ExportedFunction) return fromFunction(item.run, defaults, item.name);
      if (hasTools(item.constructor))
        return fromToolset(item.constructor as Constructor, defaults, host, () => ({
          shared: item,
        }));
    }
    throw new ConfigError(whyNotATool(item));
  }
}

export function isSource(item: unknown): item is ToolSource {
  return typeof item === 'object' && item !== null && TOOL_SOURCE in item;
}

function whyNotATool(item: unknown): string {
  if (typeof item === 'string' || item instanceof URL)
    return `${String(item)} is a path. Add it with \`await tools.discover(path)\`.`;
  if (isThenable(item)) return 'A promise is not a tool. Await it before adding it.';
  if (Array.isArray(item)) return 'A list of tools holds another list. Spread it with `...`.';
  const type =
    typeof item === 'function' ? item : typeof item === 'object' ? item?.constructor : undefined;
  if (type && type !== Object) return `${type.name} is not a toolset. Add @Toolset() to the class.`;
  return `${clip(inspect(item, { depth: 0 }), 100)} is not a tool. Pass a @Toolset class or instance, a defineTool({ … }) result, or a documented function.`;
}
