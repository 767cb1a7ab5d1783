// The `step`, `call`, `ask` and `sleep` that a durable method is given.
import { AsyncLocalStorage, AsyncResource } from 'node:async_hooks';
import { checkOptions } from '../../core/check-options.js';
import type { CallContext } from '../../core/context.js';
import type {
  AskOptions,
  ChildSettings,
  DurableContext,
  StepContext,
  StepSettings,
} from '../../core/durable.js';
import { ConfigError, messageOf } from '../../core/errors.js';
import { askWork } from './ask.js';
import { childWork } from './child.js';
import type { Replay } from './replay.js';
import type { Work } from './work.js';
import { sleepWork } from './sleep.js';
import type { StepLog } from './step-log.js';
import { stepWork } from './step.js';

/** Whose code is running, where it isn't the method's own: an undo's, or a step's. */
const scopes = new AsyncLocalStorage<{ log: StepLog; undo?: Replay; step?: string }>();
let passes = 0;

/** Before Node 24, async context slows every promise in the process, so it is off between passes. */
export async function withScopes<T>(pass: () => Promise<T>): Promise<T> {
  passes++;
  try {
    return await pass();
  } finally {
    if (--passes === 0) scopes.disable();
  }
}

/** Runs an undo's function, so that what it asks for goes to its own replay. */
export function asUndo<T>(log: StepLog, undo: Replay, run: () => T): T {
  return scopes.run({ log, undo }, run);
}

type Fields = Omit<DurableContext, keyof CallContext>;

export function durableFields(log: StepLog, method: Replay): Fields {
  const add = (name: unknown, make: (where: string) => Work): Promise<unknown> => {
    const current = scopes.getStore();
    const scope = current?.log === log ? current : undefined;
    const replay = scope?.undo ?? method;
    if (typeof name !== 'string' || !name)
      return replay.fail("a step or a call needs a name first, as in step('hold', …).");
    const where = `the step ${JSON.stringify(name)}`;
    // A replay doesn't run a finished step's function, so it would never reach this one.
    if (scope?.step !== undefined)
      return Promise.reject(
        new ConfigError(
          `${log.call.tool.spec.origin}: ${where} is inside the step ${JSON.stringify(scope.step)}. Move it out.`,
        ),
      );
    try {
      const work = make(where);
      if (work.undo !== undefined && (typeof work.undo !== 'function' || scope?.undo))
        return replay.fail(
          `${where}: \`undo\` must be a function, and can't be given inside another undo.`,
        );
      // It runs in the async context of the code that asked for it, such as a transaction's or a span's.
      const asker = new AsyncResource('decotool.step');
      return replay.add({
        ...work,
        advance: (...args) => asker.runInAsyncScope(work.advance, undefined, ...args),
      });
    } catch (error) {
      return replay.fail(messageOf(error));
    }
  };

  const step = (
    name: string,
    run: (context: StepContext) => unknown,
    settings: StepSettings<never> = {},
  ): Promise<unknown> =>
    add(name, (where) => {
      checkOptions(settings, ['effect', 'undo'], where);
      if (typeof run !== 'function') throw new ConfigError(`${where} needs a function to run.`);
      if (!['read', 'idempotent', 'write'].includes(settings.effect ?? 'write'))
        throw new ConfigError(`${where}: \`effect\` must be 'read', 'idempotent' or 'write'.`);
      return stepWork(
        log,
        name,
        (context) => scopes.run({ log, step: name }, run, context),
        settings,
      );
    });

  const call = (
    name: string,
    tool: string | { name: string },
    args?: unknown,
    settings: ChildSettings<never> = {},
  ): Promise<unknown> =>
    add(name, (where) => {
      checkOptions(settings, ['undo', 'byModel'], where);
      const toolName = typeof tool === 'object' ? tool?.name : tool;
      if (typeof toolName !== 'string')
        throw new ConfigError(
          `${where} needs a tool's name, as in call('charge', 'charge_card', args).`,
        );
      return childWork(log, name, toolName, args, settings);
    });

  const ask = (name: string, options: AskOptions): Promise<unknown> =>
    add(name, (where) => {
      checkOptions(options ?? {}, ['question', 'schema', 'data'], where);
      if (typeof options?.question !== 'string' || !options.question.trim())
        throw new ConfigError(`${where} needs a \`question\`: the text that the user reads.`);
      if (Object(options.schema) !== options.schema)
        throw new ConfigError(
          `${where} needs a \`schema\` for the answer: a class, a JSON Schema or a Standard Schema such as Zod's.`,
        );
      return askWork(log, name, options, where);
    });

  const sleep = (name: string, ms: number): Promise<unknown> =>
    add(name, (where) => {
      if (typeof ms !== 'number' || Number.isNaN(ms))
        throw new ConfigError(
          `${where} needs a number of milliseconds, as in sleep('cool off', 60_000).`,
        );
      return sleepWork(log, name, ms);
    });

  const busy = <Value>(work: Promise<Value>): Promise<Value> => {
    const scope = scopes.getStore();
    return ((scope?.log === log && scope.undo) || method).busy(work);
  };

  const startedAt = new Date(log.call.job.record.startedAt);
  const isReplaying = (): boolean => method.isBehind;
  return { step, call, ask, sleep, busy, isReplaying, startedAt } as Fields;
}
