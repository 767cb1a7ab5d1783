// One process of an app whose tools carry out a plan.
import { setImmediate as nextTurn } from 'node:timers/promises';
import {
  Agent,
  ToolError,
  type AuditOptions,
  type Middleware,
  type Model,
  type Store,
  type ToolManager,
  type ToolResult,
} from 'decotool';
import { z } from 'zod';
import { managerOf, never, tool } from '../manager/kit.js';
import type { Ledger, Told } from './job-ledger.js';
import { allOf, childrenIn, hasUndo, type Part, type Work } from './job-plans.js';

export const ARGS = { task: 'Go.' };
export const BUDGET = 20;
const SLEEP_MS = 2000;
/** JSON Schema can't hold this rule, so `answer` has to find it in the method. */
const SLOT = z.object({ slot: z.number().refine((slot) => slot !== 0) });

/** What all the processes share. */
export interface Outside {
  readonly plan: Work;
  readonly ledger: Ledger;
  /** The work that has been tried, by order and name. */
  readonly tried: Set<string>;
  /** Where there is an audit log, the ids of the entries that `onEntry` got. */
  readonly heard?: Set<string> | undefined;
  hear(order: string, name: string, told: Told): void;
}

/** A sub-agent's session starts with the name of the one above it. */
export const orderOf = ({ session }: { session: string }): string => session.split('/')[0]!;

export const toldBy = (result: ToolResult): Told =>
  result.success ? { code: 'ok' } : result.error;

const budgetOf = ({ name }: Work) => ({ name, limit: BUDGET, windowMs: 3_600_000 });

export async function startProcess(outside: Outside, store: Store, isDead: () => boolean) {
  const { plan, ledger, tried, heard } = outside;
  const calls = new Set<unknown>();

  async function act(order: string, work: Work, key: string): Promise<string> {
    for (let turn = 0; turn < (work.turns ?? 0); turn++) await nextTurn();
    if (isDead()) return never();
    const isFirst = !tried.has(`${order} ${work.name}`);
    tried.add(`${order} ${work.name}`);
    if (work.does === 'refuses') throw new ToolError('REFUSED', 'The service said no.');
    if (isFirst && work.does === 'never arrives') throw new Error('The request was lost.');
    ledger.record(order, work, key);
    if (isFirst && work.does === 'loses its answer') throw new Error('The answer was lost.');
    return 'Done.';
  }

  const undoOf =
    (work: Work, context: any) =>
    (_value: unknown, { idempotencyKey }: any) => {
      if (isDead()) return never();
      if (work.undo === 'fails') throw new ToolError('TOO_LATE', "It can't be taken back.");
      if (work.undo === 'works') return ledger.undo(orderOf(context), work, idempotencyKey);
      return context.call(`undo_${work.name}`, `undo_${work.name}`, ARGS);
    };

  async function wait({ kind, name }: Work, context: any): Promise<void> {
    const order = orderOf(context);
    if (kind === 'sleep') {
      const checkWaking = ledger.sleeping(order, name, SLEEP_MS);
      return context.sleep(name, SLEEP_MS).then(checkWaking);
    }
    const { slot } = await context.ask(name, { question: name, schema: SLOT });
    ledger.answered(order, name, slot);
  }

  async function runParts(parts: Part[], context: any): Promise<string> {
    for (const part of parts) {
      if ('branches' in part) {
        await Promise.all(part.branches.map((branch) => runParts(branch, context)));
        continue;
      }
      if (part.kind === 'ask' || part.kind === 'sleep') {
        await wait(part, context);
        continue;
      }
      const { name, effect } = part;
      const undo = hasUndo(part) ? undoOf(part, context) : undefined;
      const run = ({ idempotencyKey }: any) => act(orderOf(context), part, idempotencyKey);
      await (part.kind === 'step'
        ? context.step(name, run, { effect, undo })
        : context.call(name, name, ARGS, { undo }));
    }
    return 'Done.';
  }

  function undoTool(work: Work) {
    const name = `undo_${work.name}`;
    const approval = work.undo === 'asks';
    const run = (args: object, context: any) => {
      if (isDead()) return never();
      ledger.start(orderOf(context), { name, approval }, args);
      ledger.undo(orderOf(context), work, crypto.randomUUID());
      return 'Undone.';
    };
    const once = (_args: object, context: any) => orderOf(context);
    return tool(name, run, { approval, ...(approval && { once }) });
  }

  function callTool(work: Work, policy: object) {
    const run = (args: object, context: any) => {
      const order = orderOf(context);
      if (!isDead()) ledger.start(order, work, args);
      if (work.state) context.state.count++;
      return act(order, work, work.once ? context.idempotencyKey : `${order} ${work.name}`);
    };
    const reconcile = (_args: object, context: any) =>
      ledger.hasSeen(orderOf(context), context.idempotencyKey)
        ? { happened: true, result: 'Done.' }
        : { happened: false };
    return tool(work.name, run, {
      ...policy,
      effect: work.effect,
      ...(work.state && { state: { count: 0 } }),
      ...(work.once && work.reconcile && { reconcile }),
    });
  }

  async function toolsFor(work: Work): Promise<object[]> {
    const { kind, name, approval, body = [] } = work;
    const undo = work.undo === 'calls' || work.undo === 'asks' ? [undoTool(work)] : [];
    const policy = {
      ...(approval && { approval }),
      ...(work.background && { background: true }),
      ...(work.once && { once: () => 'key' }),
      ...(work.budget && { budget: budgetOf(work) }),
    };
    if (kind === 'step' || kind === 'ask' || kind === 'sleep') return undo;
    if (kind === 'call') return [callTool(work, policy), ...undo];
    const below = (await Promise.all(childrenIn(body).map(toolsFor))).flat();
    if (kind === 'agent')
      return [(await agentOf(body, below)).asTool({ name, description: 'Helps.', ...policy })];
    const run = (args: object, context: any) => {
      if (!isDead()) ledger.start(orderOf(context), work, args);
      return runParts(body, context);
    };
    return [tool(name, run, { ...policy, durable: true }), ...undo, ...below];
  }

  const listen: Middleware = async (call, next) => {
    const running = Promise.resolve(next());
    calls.add(running);
    const result = await running.finally(() => calls.delete(running));
    if (!isDead()) outside.hear(orderOf(call), call.name, toldBy(result));
    return result;
  };

  async function agentOf(parts: Part[], tools: object[], audit?: AuditOptions): Promise<Agent> {
    const manager = await managerOf(tools, { store, audit, middleware: [listen] });
    return new Agent({ tools: manager, model: modelOf(parts) });
  }

  const meters = allOf(plan)
    .filter(({ budget }) => budget)
    .map((work) =>
      tool(`spend_${work.name}`, () => 'Spent.', {
        budget: { ...budgetOf(work), amount: ({ amount }: any) => amount },
      }),
    );
  const agent = await agentOf(
    [plan],
    [...(await toolsFor(plan)), ...meters],
    heard && { onEntry: ({ id }) => isDead() || heard.add(id) },
  );
  /** Waits for the work that goes on in the background. */
  async function idle(): Promise<void> {
    for (await nextTurn(); calls.size > 0; await nextTurn()) await Promise.allSettled(calls);
  }
  return { agent, tools: agent.tools as ToolManager, idle };
}

/** A stand-in that makes each part's calls in turn, whatever their results. */
function modelOf(parts: Part[]): Model {
  return {
    async respond({ messages }) {
      const turn = messages.slice(messages.findLastIndex(({ role }) => role === 'user'));
      const part = parts[turn.filter(({ role }) => role === 'assistant').length];
      if (!part || turn[0]!.content === 'Stop.') return { text: 'That is all.' };
      const toolCalls = childrenIn([part]).map(({ name }) => ({
        id: name,
        name,
        arguments: JSON.stringify(ARGS),
      }));
      return { text: '', toolCalls };
    },
  };
}
