import { inspect } from 'node:util';
import { Registry } from '../catalogue/registry.js';
import { Search } from '../catalogue/search/search.js';
import { checkOptions } from '../core/check-options.js';
import { ConfigError } from '../core/errors.js';
import { DEFAULT_LIMITS, type Limits } from '../core/limits.js';
import { SHARED_POLICY } from '../core/policy.js';
import { printable } from '../core/text.js';
import { AuditLog } from '../jobs/audit-log.js';
import { Switches } from '../effects/switches.js';
import { Activity } from '../pipeline/activity.js';
import { report, type ErrorListener, type Runtime } from '../pipeline/call.js';
import { checkCallback, checkPolicy } from '../wiring/policy.js';
import { BackgroundPasses } from './background.js';
import { defaultStore } from './default-store.js';
import { runDurable } from './durable/pass.js';
import { runWhole } from './durable/whole.js';
import type { ToolManagerOptions } from './options.js';

const LISTS = ['toolsets', 'tools', 'providers', 'middleware'] as const;
// `agent` is there so that a whole `defineConfig` result can be passed.
const OPTIONS = [
  ...LISTS,
  'container',
  'store',
  'defaults',
  'search',
  'limits',
  'onError',
  'audit',
  'refreshPrincipal',
  'agent',
];
const STORE_METHODS = ['tryLock', 'read', 'list', 'write', 'prune'] as const;

export function createRuntime(options: ToolManagerOptions): Runtime {
  checkOptions(options, OPTIONS, 'ToolManager.create');
  for (const list of LISTS) {
    if (!Array.isArray(options[list] ?? []))
      throw new ConfigError(`\`${list}\` must be a list. Put it in [ ].`);
  }
  const { defaults = {}, middleware = [], onError = printError } = options;
  checkOptions(defaults, SHARED_POLICY, '`defaults`');
  checkPolicy(defaults, '`defaults`');
  if (middleware.some((item) => typeof item !== 'function')) {
    throw new ConfigError('`middleware` must hold functions: (call, next) => Promise<ToolResult>.');
  }
  if (typeof onError !== 'function') throw new ConfigError('`onError` must be a function.');
  checkCallback(options.refreshPrincipal, 'refreshPrincipal', 'a function', 'ToolManager.create');
  const registry = new Registry(defaults);
  const { store = defaultStore(registry) } = options;
  const missing = STORE_METHODS.find((method) => typeof store?.[method] !== 'function');
  if (missing)
    throw new ConfigError(
      `\`store\` has no ${missing}(). Pass a Store, such as new SqliteStore(path).`,
    );
  const runtime: Runtime = {
    registry,
    search: new Search(registry, options.search ?? {}),
    store,
    limits: resolveLimits(options.limits ?? {}),
    middleware: [...middleware],
    onError,
    refreshPrincipal: options.refreshPrincipal,
    activity: new Activity(),
    audit: new AuditLog(options.audit, store, (error) =>
      report({ batch: { runtime }, id: '', name: 'onEntry', session: '' }, error),
    ),
    runDurable: (call, next) => (call.tool.policy.durable ? runDurable : runWhole)(call, next),
    background: new BackgroundPasses(),
    switches: Switches.of(store, store !== options.store),
    outer: new Set(),
  };
  return runtime;
}

function resolveLimits(given: Partial<Limits>): Required<Limits> {
  const limits = { ...DEFAULT_LIMITS };
  checkOptions(given, Object.keys(limits), '`limits`');
  for (const name of Object.keys(limits) as (keyof Limits)[]) {
    const value = given[name] ?? limits[name];
    if (
      value !== Infinity &&
      !(Number.isInteger(value) && value >= (name === 'settleMs' ? 0 : 1))
    ) {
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
