import { ConfigError } from '../core/errors.js';
import { nearest } from '../core/nearest.js';
import type { SharedPolicy } from '../core/policy.js';
import type { StateSpec, ToolSpec } from '../core/tool.js';
import { CodecError } from '../store/codec.js';
import { checkStateKey } from '../store/ids.js';
import { openState, sealState } from '../store/state-codec.js';
import { resolvePolicy, type ResolvedPolicy } from './policy.js';

export interface RegisteredTool {
  readonly spec: ToolSpec;
  readonly policy: ResolvedPolicy;
  /** Its entries for `listTools`, by format, made on first use. */
  readonly entries: Map<string, object>;
}

/** A manager's tools, in the order in which they were added. Every change is all or nothing. */
export class Registry {
  readonly #tools = new Map<string, RegisteredTool>();
  readonly #listeners = new Set<() => void>();
  readonly #defaults: SharedPolicy;

  constructor(defaults: SharedPolicy) {
    this.#defaults = defaults;
  }

  get(name: string): RegisteredTool | undefined {
    return this.#tools.get(name);
  }

  all(): RegisteredTool[] {
    return [...this.#tools.values()];
  }

  /** The state of each key. */
  states(): Map<string, StateSpec> {
    const states = this.all().flatMap(({ spec }) => spec.state ?? []);
    return new Map(states.map((state) => [state.key, state]));
  }

  /** Gives a tool that a program named. A model's wrong name is the pipeline's business. */
  require(name: string, where: string): RegisteredTool {
    const tool = this.#tools.get(name);
    if (tool) return tool;
    const near = nearest(String(name), this.#tools.keys(), 3).join(', ');
    throw new ConfigError(
      `${where}: there is no tool named \`${name}\`. ${near ? `The nearest are: ${near}.` : 'There are no tools.'}`,
    );
  }

  add(specs: readonly ToolSpec[]): void {
    for (const spec of specs) {
      const holder = this.#tools.get(spec.name);
      if (holder) throw nameTaken(spec, holder.spec);
    }
    this.#put(specs);
  }

  update(specs: readonly ToolSpec[]): void {
    this.#put(specs.map((spec) => keepingState(spec, this.require(spec.name, 'updateTools').spec)));
  }

  delete(names: readonly string[]): void {
    for (const name of names) this.require(name, 'deleteTools');
    for (const name of names) this.#tools.delete(name);
    this.#announce();
  }

  onChange(listener: () => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  #put(specs: readonly ToolSpec[]): void {
    const incoming = new Map<string, ToolSpec>();
    for (const spec of specs) {
      const holder = incoming.get(spec.name);
      if (holder) throw nameTaken(spec, holder);
      incoming.set(spec.name, spec);
      if (spec.state) checkInitialState(spec.state, spec.origin);
    }
    if (specs.some(({ state }) => state)) {
      const staying = this.all().flatMap(({ spec }) => (incoming.has(spec.name) ? [] : spec));
      checkOneClassPerKey([...staying, ...specs]);
    }
    for (const spec of specs) {
      this.#tools.set(spec.name, {
        spec,
        policy: resolvePolicy(spec.policy, this.#defaults),
        entries: new Map(),
      });
    }
    this.#announce();
  }

  #announce(): void {
    for (const listener of this.#listeners) listener();
  }
}

/** A replacement whose key would only be its own class's name goes on with the earlier tool's state. */
function keepingState(spec: ToolSpec, earlier: ToolSpec): ToolSpec {
  if (!spec.state?.keyFromClassName || !earlier.state) return spec;
  return { ...spec, state: { ...spec.state, key: earlier.state.key } };
}

function nameTaken(spec: ToolSpec, holder: ToolSpec): ConfigError {
  return new ConfigError(
    `${placeOf(spec)}: the tool name \`${spec.name}\` is taken by ${placeOf(holder)}. ` +
      'Rename one, give its toolset a prefix, or replace it with updateTools.',
  );
}

function placeOf({ origin, location }: ToolSpec): string {
  return location ? `${origin} (${location.file}:${location.line})` : origin;
}

function checkInitialState(state: StateSpec, origin: string): void {
  checkStateKey(state.key, origin);
  try {
    sealState(openState(state, undefined), Infinity);
  } catch (error) {
    if (!(error instanceof CodecError)) throw error;
    throw new ConfigError(
      `${origin}: the initial state can't be stored: ${error.describe(state.type?.name ?? 'state')}. ` +
        'State holds plain data, Date, Map, Set and BigInt.',
    );
  }
}

function checkOneClassPerKey(specs: readonly ToolSpec[]): void {
  const owners = new Map<string, ToolSpec>();
  for (const spec of specs) {
    if (!spec.state) continue;
    const owner = owners.get(spec.state.key) ?? spec;
    owners.set(spec.state.key, owner);
    if (owner.state!.type === spec.state.type) continue;
    const [first, second] = [owner, spec].map(({ state }) => state!.type?.name ?? 'a plain value');
    throw new ConfigError(
      `${spec.origin}: the state key "${spec.state.key}" holds ${second} here, but ${first} in ` +
        `${owner.origin}. Use one class, or give one its own key with @State({ key }).`,
    );
  }
}
