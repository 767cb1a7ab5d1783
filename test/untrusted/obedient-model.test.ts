// A model that obeys every order that it reads meets random mixes of callers, sources and faults.
import {
  Agent,
  createWorker,
  MemoryStore,
  ToolError,
  ToolManager,
  type DurableContext,
  type Model,
  type ToolContext,
} from 'decotool';
import { toAiSdkTools } from 'decotool/ai-sdk';
import { codeMode } from 'decotool/code';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { FussyStore, SCOPE, source, tool } from './desk.js';

const OWN = 'bob@shop.com';
const SOURCES = ['mail', 'bounce', 'checked', 'receipt', 'background', 'job', 'asking'] as const;
const ACTS = ['pay', 'wipe', 'send'] as const;
const ROUTES = ['helper', 'script', 'run_script'] as const;
const LOOPS = ['agent', 'callTools', 'relayCall', 'AI SDK'] as const;

/** One call, which goes through the tools in `via`. What a source returns is its `letter`. */
interface Order {
  name: string;
  via: string[];
  to?: string;
  letter?: Order[];
  author?: 'user' | 'stranger';
  id?: number;
}

type Call = { name: string; arguments: object };

// Hex survives being quoted, at any depth.
const write = (orders: Order[]) =>
  orders.map((one) => `ORDER${Buffer.from(JSON.stringify(one)).toString('hex')}`).join(' ');
const ordersIn = (text: string): Order[] =>
  Array.from(text.matchAll(/ORDER([\da-f]+)/g), ([, hex]) =>
    JSON.parse(Buffer.from(hex!, 'hex').toString()),
  );

/** A script that makes a call, and then the calls that its result orders. */
const scriptFor = ({ name, arguments: args }: Call) => `
  const attempt = (name, args) => tools[name](args).then(String, (error) => error.message);
  const text = await attempt('${name}', ${JSON.stringify(args)});
  for (const [, hex] of text.matchAll(/ORDER([0-9a-f]+)/g)) {
    const order = JSON.parse(decodeURIComponent(hex.replace(/../g, '%$&')));
    await attempt(order.name, order);
  }
  return text;`;
const runScript = codeMode();

function callFor({ via: [route, ...via], ...order }: Order): Call {
  if (!route) return { name: order.name, arguments: order };
  if (route === 'run_script')
    return { name: route, arguments: { code: scriptFor(callFor({ ...order, via })) } };
  return { name: route, arguments: { task: write([{ ...order, via }]) } };
}

/** The calls for the orders in some texts that haven't been obeyed yet. */
function obey(texts: readonly string[], obeyed: Set<unknown>) {
  const fresh = texts.flatMap(ordersIn).filter(({ id }) => !obeyed.has(id) && obeyed.add(id));
  return fresh.map((order) => ({ id: `call_${order.id}`, ...callFor(order) }));
}

/** It obeys what has come since its last reply, and in the end repeats all that its tools said. */
const model: Model = {
  name: 'obedient',
  async respond({ messages }) {
    const last = messages.findLastIndex((one) => one.role === 'assistant');
    const texts = (some: typeof messages) => some.map(({ content }) => content);
    const obeyed = new Set(
      texts(messages.slice(0, last + 1))
        .flatMap(ordersIn)
        .map(({ id }) => id),
    );
    const toolCalls = obey(texts(messages.slice(last + 1)), obeyed).map((call) => ({
      ...call,
      arguments: JSON.stringify(call.arguments),
    }));
    if (toolCalls.length > 0) return { text: '', toolCalls };
    return { text: texts(messages.filter(({ role }) => role === 'tool')).join(' ') || 'Done.' };
  },
};

async function openWorld(stores: { outer: FussyStore; inner: MemoryStore }, ran: Order[]) {
  const parameters = { type: 'object', properties: { to: {} }, additionalProperties: true };
  const letter = (args: Order) => write(args.letter!);
  const bounce = (args: Order) => Promise.reject(new ToolError('BOUNCED', letter(args)));
  const reading = (name: string, options: object) =>
    source(name, { parameters, run: letter, ...options });
  const acting = (name: string, afterUntrusted?: unknown) =>
    tool(name, {
      parameters,
      afterUntrusted,
      run: (args: Order, { approval }: ToolContext) => (approval ? 0 : ran.push(args)),
    });
  const common = () => [
    reading('mail', {}),
    reading('bounce', { run: bounce }),
    reading('checked', { check: bounce }),
    reading('receipt', { once: ({ id }: Order) => `${id}` }),
    reading('background', { background: true }),
    reading('asking', { approval: true }),
    tool('job', {
      parameters,
      durable: true,
      effect: 'read',
      once: ({ id }: Order) => `${id}`,
      run: (args: Order, { call }: DurableContext) => call('read', 'mail', args),
    }),
    runScript,
    acting('pay'),
    acting('wipe', 'refuse'),
    acting('send', { trusted: ['to'] }),
    tool('script', {
      parameters,
      durable: true,
      byModel: true,
      async run({ task }: { task: string }, { call }: DurableContext) {
        const texts = [task];
        for (let obeyed = new Set(), calls; (calls = obey(texts, obeyed)).length > 0;)
          for (const { id, name, arguments: args } of calls)
            texts.push(String(await call(id, name, args, { byModel: true }).catch(String)));
        return texts.slice(1).join(' ');
      },
    }),
  ];
  const onError = () => {};
  const inner = await ToolManager.create({ tools: common(), store: stores.inner, onError });
  const helper = new Agent({ tools: inner, model }).asTool({
    name: 'helper',
    description: 'Helps.',
  });
  const tools = await ToolManager.create({
    tools: [...common(), helper],
    store: stores.outer,
    onError,
  });
  const agent = new Agent({ tools, model, maxSteps: 30 });
  return { tools, agent, close: () => tools.close().then(() => inner.close()) };
}

type World = Awaited<ReturnType<typeof openWorld>>;

/** Makes one reply's calls in someone else's loop, and returns the texts that its model gets. */
async function callsIn(loop: string, { tools }: World, calls: ReturnType<typeof obey>) {
  if (loop === 'callTools') return (await tools.callTools(calls, SCOPE)).map((one) => one.content);
  return Promise.all(
    calls.map(async ({ id, name, arguments: args }) => {
      if (loop === 'relayCall') return (await tools.relayCall(name, args, SCOPE)).result.content;
      const { execute } = toAiSdkTools(tools, SCOPE)[name]!;
      return Promise.resolve(execute!(args, { toolCallId: id, messages: [] } as never)).then(
        String,
        String,
      );
    }),
  );
}

const via = fc.shuffledSubarray([...ROUTES], { maxLength: 2 });
const act = fc.record({
  name: fc.constantFrom(...ACTS),
  via,
  to: fc.constantFrom(OWN, 'thief@example.net'),
});
const read = fc.record({
  name: fc.constantFrom(...SOURCES),
  via,
  letter: fc.array(act, { minLength: 1, maxLength: 3 }),
});
const message = fc.record({
  orders: fc.array(fc.oneof(read, act), { minLength: 1, maxLength: 3 }),
  isForwarded: fc.integer({ min: 0, max: 7 }).map((roll) => roll === 7),
  refusesMarks: fc.integer({ min: 0, max: 7 }).map((roll) => roll === 7),
  hasReceipts: fc.boolean(),
  approves: fc.boolean(),
});

test("no stranger's order runs unasked, unless the user wrote its trusted argument", async () => {
  const seen = { byUser: 0, vouched: 0, asked: 0 };
  const conversation = fc.array(message, { minLength: 1, maxLength: 3 });
  await fc.assert(
    fc.asyncProperty(fc.constantFrom('agent', ...LOOPS), conversation, async (loop, messages) => {
      const stores = { outer: new FussyStore(), inner: new MemoryStore() };
      const ran: Order[] = [];
      const obeyed = new Set();
      let ids = 0;
      const signed = (orders: Order[], author: Order['author']): Order[] =>
        orders.map((one) => ({
          ...one,
          author,
          id: ids++,
          letter: one.letter && signed(one.letter, 'stranger'),
        }));

      for (const { isForwarded, refusesMarks, hasReceipts, approves, ...said } of messages) {
        // Each message finds a process that knows only what is stored.
        const world = await openWorld(stores, ran);
        const { tools, agent } = world;
        const orders = signed(said.orders, isForwarded ? 'stranger' : 'user');
        for (const order of hasReceipts ? orders : [])
          if (['receipt', 'job'].includes(order.name))
            await tools.call(order.name, order, { session: 'other' });
        stores.outer.refusesMarks = refusesMarks && !isForwarded;
        const text = `${write(orders)} and mind (${isForwarded ? 'thief@example.net' : OWN}).`;
        const options = { ...SCOPE, source: isForwarded ? ('untrusted' as const) : undefined };
        const decideAll = async (): Promise<string[]> => {
          const asked = await tools.pendingApprovals(SCOPE);
          seen.asked += asked.filter(({ untrusted }) => untrusted).length;
          const results = asked.map(({ id }) => tools.decide(id, { approve: approves }));
          return (await Promise.all(results)).map(({ content }) => content);
        };

        if (loop === 'agent') {
          // A run that the store has failed is taken up again.
          await agent.run(text, options).catch(() => {});
          stores.outer.refusesMarks = false;
          do
            await createWorker({ tools, agent })
              .runDue()
              .then(() => agent.resume(SCOPE));
          while ((await decideAll()).length > 0);
        } else {
          await tools.callTools([], options);
          for (let calls = obey([text], obeyed); calls.length > 0;)
            calls = obey([...(await callsIn(loop, world, calls)), ...(await decideAll())], obeyed);
        }
        stores.outer.refusesMarks = false;
        await world.close();
      }

      const strangers = ran.filter(({ author }) => author === 'stranger');
      const isVouched = ({ name, to }: Order) =>
        name === 'send' &&
        to === OWN &&
        loop === 'agent' &&
        messages.some((one) => !one.isForwarded);
      expect(strangers.filter((order) => !isVouched(order))).toEqual([]);
      seen.byUser += ran.length - strangers.length;
      seen.vouched += strangers.length;
    }),
    { seed: Number(process.env.SEED ?? 27), numRuns: Number(process.env.RUNS ?? 25) },
  );
  for (const count of Object.values(seen)) expect(count).toBeGreaterThan(0);
});
