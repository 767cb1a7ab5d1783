import { inspect } from 'node:util';
import { checkOptions } from '../core/check-options.js';
import { ConfigError } from '../core/errors.js';
import { DEFAULT_LIMITS, type Limits } from '../core/limits.js';
import type { ToolResult } from '../core/result.js';
import { printable } from '../core/text.js';
import { MemoryStore } from '../store/memory-store.js';
import type { Store } from '../store/store.js';
import { checkPolicy, SHARED_POLICY } from '../wiring/policy.js';
import { Activity } from './activity.js';
import type { ErrorListener, Middleware, ToolManagerOptions } from './options.js';
import { Registry } from './registry.js';

/** What the stages of one manager share. */
export interface Runtime {
  readonly registry: Registry;
  readonly store: Store;
  readonly limits: Limits;
  readonly middleware: readonly Middleware[];
  readonly onError: ErrorListener;
  readonly activity: Activity;
  /** The result of a decided approval, or undefined while it is pending. */
  readonly decisionOf: (id: string, signal?: AbortSignal) => Promise<ToolResult | undefined>;
}

const LISTS = ['toolsets', 'tools', 'providers', 'middleware'] as const;
// `agent` is there so that a whole `defineConfig` result can be passed.
const OPTIONS = [...LISTS, 'container', 'store', 'defaults', 'limits', 'onError', 'agent'];
const STORE_METHODS = ['tryLock', 'read', 'list', 'write', 'prune'] as const;

export function createRuntime(
  options: ToolManagerOptions,
  decisionOf: Runtime['decisionOf'],
): Runtime {
  checkOptions(options, OPTIONS, 'ToolManager.create');
  for (const list of LISTS) {
    if (!Array.isArray(options[list] ?? []))
      throw new ConfigError(`\`${list}\` must be a list. Put it in [ ].`);
  }
  const {
    defaults = {},
    middleware = [],
    onError = printError,
    store = new MemoryStore(),
  } = options;
  checkOptions(defaults, SHARED_POLICY, '`defaults`');
  checkPolicy(defaults, '`defaults`');
  if (middleware.some((item) => typeof item !== 'function')) {
    throw new ConfigError('`middleware` must hold functions: (call, next) => Promise<ToolResult>.');
  }
  if (typeof onError !== 'function') throw new ConfigError('`onError` must be a function.');
  const missing = STORE_METHODS.find((method) => typeof store?.[method] !== 'function');
  if (missing)
    throw new ConfigError(
      `\`store\` has no ${missing}(). Pass a Store, such as new SqliteStore(path).`,
    );
  return {
    registry: new Registry(defaults),
    store,
    limits: resolveLimits(options.limits ?? {}),
    middleware: [...middleware],
    onError,
    activity: new Activity(),
    decisionOf,
  };
}

function resolveLimits(given: Partial<Limits>): Limits {
  const limits = { ...DEFAULT_LIMITS };
  checkOptions(given, Object.keys(limits), '`limits`');
  for (const name of Object.keys(limits) as (keyof Limits)[]) {
    const value = given[name] ?? limits[name];
    if (value !== Infinity && !(Number.isInteger(value) && value > 0)) {
      throw new ConfigError(
        `\`limits.${name}\` must be a positive integer, not ${inspect(value)}.`,
      );
    }
    limits[name] = value;
  }
  return limits;
}

const printError: ErrorListener = (error, { name }) => {
  console.error('%s', printable(`decotool: ${name} failed: ${inspect(error)}`));
};
