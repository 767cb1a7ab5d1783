// A shop in which one user's visit leaves every kind of record.
import {
  Agent,
  Param,
  Tool,
  State,
  Toolset,
  type Principal,
  type Store,
  type ToolResult,
} from 'decotool';
import { calling, dropped, job, once, replying } from '../jobs/kit.js';
import { managerOf, tool } from './kit.js';

class Notes {
  text = '';
}

@Toolset()
class Notebook {
  @Tool('Keeps a note.')
  note(@State() notes: Notes, @Param('text') text: string) {
    notes.text = text;
  }
}

const KINDS = ['state', 'approval', 'decision', 'conversation', 'claim', 'receipt'] as const;
const echo = (args: object) => args;
const errorOf = (result: ToolResult) => (result.success ? undefined : result.error)!;

/** Every record, as text. */
export async function dump(store: Store): Promise<string[]> {
  const records = await Promise.all(KINDS.map((kind) => store.list({ kind })));
  return records
    .flat()
    .map((record) => JSON.stringify(record))
    .sort();
}

export async function openShop(store: Store, innerStore = store) {
  const undone: string[] = [];
  const budget = {
    limit: 100,
    windowMs: 60_000,
    per: (_: object, { principal }: any) => principal.id,
  };
  const charge = tool('charge', echo, { once, budget, lock: once });
  const refund = tool('refund', echo, { approval: true, check: echo });
  const clerk = new Agent({
    tools: await managerOf([refund], { store: innerStore }),
    model: replying([['refund']]),
  });
  const order = job('order', async ({ cart }, { step, call, ask }) => {
    await step('hold', () => cart, { undo: () => void undone.push(cart) });
    await call('charge', 'charge', { cart: `${cart} child` }, { undo() {} });
    return ask('where', { question: `Where to, ${cart}?`, schema: { type: 'object' } });
  });
  const tools = await managerOf(
    [
      Notebook,
      charge,
      refund,
      order,
      tool('wire', echo, { approval: true, approvers: { roles: ['finance'], count: 2 } }),
      tool('read_mail', echo, { effect: 'read', source: 'untrusted' }),
      tool('unlock', echo, {
        once: ({ pin }: any) => pin,
        mask: ['pin'],
        parameters: { type: 'object', properties: { pin: {}, cart: {} } },
      }),
      tool('flaky', dropped, { once }),
      job('nap', (_, { sleep }) => sleep('nap', 3_600_000)),
      calling('claim_back', 'refund'),
      calling('nested', 'claim_back'),
      clerk.asTool({ name: 'clerk', description: 'Refunds.' }),
    ],
    { store, audit: true },
  );

  /** All that the user writes, and the names of their sessions, hold `word`. */
  async function visit(principal: Principal, word: string) {
    const named = { principal, session: `${word} chat` };
    const long = { principal, session: word.repeat(60) };
    const args = { cart: word };
    const chat = (...calls: [string, object][]) => new Agent({ tools, model: replying(calls) });

    for (const scope of [{ principal }, named, long])
      await tools.call('note', { text: word }, scope);
    await tools.call('charge', args, named);
    await tools.call('unlock', { ...args, pin: `pin of ${principal.id}` }, named);
    for (const approve of [true, false]) {
      const { approvalId } = errorOf(await tools.call('refund', { ...args, approve }, named));
      await tools.decide(approvalId!, {
        approve,
        by: approve ? 'dana' : principal.id,
        reason: `About ${word}.`,
      });
    }
    const { approvalId } = errorOf(await tools.call('wire', args, named));
    await tools.decide(approvalId!, {
      approve: true,
      as: { id: 'dana', roles: ['finance'] },
      reason: word,
    });
    await tools.relayCall('refund', args, named);
    await tools.call('nested', args, named);
    await tools.call('order', { cart: `${word} open` }, named);
    const { questionIds, jobId } = errorOf(
      await tools.call('order', { cart: `${word} done` }, long),
    );
    await tools.answer(questionIds![0]!, { street: word }, { principal });
    await tools.resumeJob(jobId!);
    await tools.call('flaky', args, named);
    await tools.resolveOutcome((await tools.unknownOutcomes())[0]!.id, { happened: true });

    await chat(['nap', args]).run(word, { ...named, messageId: word });
    await chat(['clerk', { task: word }]).run(word, { principal, session: `${word} desk` });
    await tools.call('read_mail', args, named);
    await chat().append({ principal, session: word.repeat(70) }, [{ role: 'user', content: word }]);
  }
  return { tools, visit, undone };
}
