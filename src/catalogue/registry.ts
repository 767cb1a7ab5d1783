import { digest } from '../core/crypto.js';
import { delegateIn, type Delegation } from '../core/delegation.js';
import { ConfigError } from '../core/errors.js';
import { guarded } from '../core/listeners.js';
import type { Mask } from '../core/mask.js';
import { namesGuard } from '../core/may-ask.js';
import { nearest } from '../core/nearest.js';
import type { Parameters } from '../core/parameters.js';
import type { SharedPolicy } from '../core/policy.js';
import type { ToolHost } from '../core/tool-host.js';
import type { StateSpec, ToolSpec } from '../core/tool.js';
import {
  checkApproversAreAsked,
  checkInitialState,
  checkOneClassPerKey,
  checkOneLimitPerBudget,
  nameTaken,
  placeOf,
} from './conflicts.js';
import { checkNamesAreFree, isStandIn } from './deferred.js';
import { resolvePolicy, type RegisteredTool } from './policy.js';

/** A manager's tools, in the order in which they were added. Every change is all or nothing. */
export class Registry {
  readonly #tools = new Map<string, RegisteredTool>();
  readonly #listeners = new Set<() => unknown>();
  readonly #everAdded = new Set<string>();
  readonly defaults: SharedPolicy;
  host: ToolHost | undefined;
  #all: readonly RegisteredTool[] | undefined;
  #print: string | undefined;
  #hasGuard: boolean;
  #delegations: readonly Delegation[] | undefined;

  constructor(defaults: SharedPolicy) {
    this.defaults = defaults;
    this.#hasGuard = namesGuard(defaults);
  }

  get(name: string): RegisteredTool | undefined {
    this.host?.refresh?.();
    return this.#tools.get(name);
  }

  /** A stored call, under any `mask` that its tool has been given since. */
  withMask<Stored extends { tool: string; mask?: Mask }>(call: Stored): Stored {
    const today = this.get(call.tool)?.policy.mask;
    return today ? { ...call, mask: [...new Set([...(call.mask ?? []), ...today])] } : call;
  }

  /** Whether a tool of this name has been under its default budget. */
  hasHad(name: string): boolean {
    return this.#everAdded.has(name);
  }

  /** It is the same list until the tools change. */
  all(): readonly RegisteredTool[] {
    this.host?.refresh?.();
    return (this.#all ??= [...this.#tools.values()]);
  }

  /** A digest of the tools' names. It tells this manager from others, and is the same on its replicas. */
  print(): string {
    return (this.#print ??= digest([...this.#tools.keys()].sort().join()).slice(0, 16));
  }

  /**
   * Whether this manager, or one that it reaches, names `source` or `afterUntrusted`. That stays so when
   * the tool is removed, since its text stays in conversations.
   */
  hasGuard(asked?: Set<object>): boolean {
    if (this.#hasGuard) return true;
    this.#delegations ??= this.all().flatMap(({ meta }) => delegateIn(meta) ?? []);
    if (this.#delegations.length === 0 || asked?.has(this)) return false;
    const met = (asked ?? new Set<object>()).add(this);
    return (this.#hasGuard = this.#delegations.some((other) => other.hasGuard(met)));
  }

  /** The state of each key. */
  states(): Map<string, StateSpec> {
    const states = this.all().flatMap(({ spec }) => spec.state ?? []);
    return new Map(states.map((state) => [state.key, state]));
  }

  /** Gives a tool that a program named. A model's wrong name is the pipeline's business. */
  require(name: string, where: string): RegisteredTool {
    const tool = this.get(name);
    if (tool) return tool;
    const near = nearest(String(name), this.#tools.keys(), 3).join(', ');
    throw new ConfigError(
      `${where}: there is no tool named \`${name}\`. ${near ? `The nearest are: ${near}.` : 'There are no tools.'}`,
    );
  }

  /** Adds tools, in the same change as it removes those named in `replaced`. */
  add(specs: readonly ToolSpec[], replaced: ReadonlySet<string> = new Set()): void {
    for (const spec of specs) {
      const holder = this.#tools.get(spec.name);
      if (holder && !replaced.has(spec.name)) throw nameTaken(spec, holder.spec);
    }
    this.#put(specs, replaced);
  }

  update(specs: readonly ToolSpec[]): void {
    this.#put(specs.map((spec) => keepingState(spec, this.require(spec.name, 'updateTools').spec)));
  }

  delete(names: readonly string[]): void {
    for (const name of names) this.require(name, 'deleteTools');
    for (const name of names) this.#tools.delete(name);
    this.#announce();
  }

  onChange(listener: () => unknown): () => void {
    if (typeof listener !== 'function') throw new ConfigError('onToolsChanged: pass a function.');
    const subscription = (): unknown => listener();
    this.#listeners.add(subscription);
    return () => void this.#listeners.delete(subscription);
  }

  #put(specs: readonly ToolSpec[], replaced?: ReadonlySet<string>): void {
    const incoming = new Map<string, ToolSpec>();
    for (const spec of specs) {
      const holder = incoming.get(spec.name);
      if (holder) throw nameTaken(spec, holder);
      // In place, since a source knows its tools by their identity.
      incoming.set(spec.name, Object.assign(spec, this.host?.adapt?.(spec)));
      if (spec.state) checkInitialState(spec.state, placeOf(spec));
    }
    const everyTool = (): Parameters[] => this.all().map(({ spec }) => spec.parameters);
    const added = specs.map((spec) => ({
      spec,
      ...resolvePolicy(spec, this.defaults, everyTool),
      entries: new Map(),
    }));
    const mayConflict = ({ spec, policy }: RegisteredTool) =>
      spec.state || policy.budgets.length > 0 || policy.defer || isStandIn(spec.name);
    if (added.some(mayConflict)) {
      const staying = this.all().filter(
        ({ spec: { name } }) => !incoming.has(name) && !replaced?.has(name),
      );
      checkOneClassPerKey([...staying, ...added].map(({ spec }) => spec));
      checkOneLimitPerBudget([...staying, ...added]);
      checkNamesAreFree([...staying, ...added]);
    }
    const hasGuard =
      this.#hasGuard ||
      added.some(
        ({ policy, meta }) => namesGuard(policy) || delegateIn(meta)?.hasGuard(new Set([this])),
      );
    checkApproversAreAsked(added, () => [...this.#tools.values(), ...added], hasGuard);
    for (const name of replaced ?? []) if (!incoming.has(name)) this.#tools.delete(name);
    for (const tool of added) this.#tools.set(tool.spec.name, tool);
    this.#hasGuard = hasGuard;
    // What a deleted tool spent of the default budget still counts.
    if (this.defaults.budget) for (const name of incoming.keys()) this.#everAdded.add(name);
    this.#announce();
  }

  #announce(): void {
    this.#all = this.#print = this.#delegations = undefined;
    for (const listener of this.#listeners)
      guarded(listener, (error) => console.error('decotool: onToolsChanged failed:', error));
  }
}

/** A replacement whose key would only be its own class's name goes on with the earlier tool's state. */
function keepingState(spec: ToolSpec, earlier: ToolSpec): ToolSpec {
  if (!spec.state?.keyFromClassName || !earlier.state) return spec;
  return { ...spec, state: { ...spec.state, key: earlier.state.key } };
}
