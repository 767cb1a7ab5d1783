import { inspect } from 'node:util';
import { ConfigError } from '../core/errors.js';
import { LATEST_DATE } from '../core/limits.js';
import type { ToolPolicy } from '../core/policy.js';
import { Ledger, ledgerGroup, type Charge } from '../effects/ledger.js';
import type { StageCall } from './call.js';
import { failed } from './results.js';
import { ask, askKey, Stop } from './stop.js';

/** What a call would take from one of its tool's budgets. */
export interface Price extends Charge {
  readonly budget: ToolPolicy['budgets'][number];
}

export async function priceCall(call: StageCall): Promise<Price[]> {
  const prices: Price[] = [];
  for (const budget of call.tool.policy.budgets) {
    const amount = await ask(call, async (args, context) => {
      const given = budget.amount ? await budget.amount(args, context) : 1;
      if (Number.isFinite(given) && given >= 0) return given;
      throw new ConfigError(
        `${call.tool.spec.origin}: \`budget.amount\` gave ${inspect(given)}. Return a finite number, 0 or more.`,
      );
    });
    const per = budget.per ? await askKey(call, 'budget.per', budget.per) : call.principal?.id;
    const group = ledgerGroup(call.principal?.tenant, budget.name, per);
    const { declaredBy: level, limit, windowMs } = budget;
    const spender = level && {
      level,
      limit,
      windowMs,
      hasAmount: !!budget.amount,
      manager: call.batch.runtime.registry.print(),
      ...(level === 'defaults' && { tool: call.name }),
    };
    prices.push({ budget, group, amount, windowMs, ...(spender && { spender }) });
  }
  return prices;
}

/** Reads the ledgers, and stops a call that one refuses. Names those that it exceeds only if a person agrees. */
export async function checkBudgets(
  call: StageCall,
  prices: readonly Price[],
): Promise<{ ledgers: Ledger<Price>[]; overBudget: string[] }> {
  const { store, registry } = call.batch.runtime;
  const ledgers = await Ledger.readAll(store, prices, (name) => registry.hasHad(name));
  const over = prices.flatMap((price) => {
    const roomAt = ledgers
      .find(({ charges }) => charges.includes(price))!
      .roomAt(price, price.budget.limit);
    return roomAt === undefined ? [] : { ...price.budget, roomAt };
  });
  const [refusing] = over
    .filter((budget) => budget.over !== 'approval')
    .sort((a, b) => b.roomAt - a.roomAt);
  if (!refusing) return { ledgers, overBudget: over.map(({ name }) => name) };

  // The amount may come from the preview, which the model never sees.
  const { name, roomAt } = refusing;
  const when =
    roomAt > LATEST_DATE
      ? 'It is more than the whole budget, so there will never be room for it.'
      : `There will be room at ${new Date(Math.ceil(roomAt)).toISOString()}, in ${Math.ceil((roomAt - Date.now()) / 1000)} s.`;
  throw new Stop(
    call,
    failed(call, {
      code: 'BUDGET_EXCEEDED',
      message: `This call doesn't fit in the budget "${name}", so it didn't run. ${when}`,
      suggestion: "Tell the user. Don't split it into smaller calls.",
    }),
  );
}
