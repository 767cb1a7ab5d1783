import { Agent, type Model, type ToolManager } from 'decotool';
import { managerOf, tool } from '../manager/kit.js';

export const TASK = { task: 'Pay for A.' };
export const once = ({ cart }: any): string => cart;

/** A durable tool that takes any arguments. */
export const job = (name: string, run: (args: any, context: any) => unknown, options = {}) =>
  tool(name, run, { durable: true, ...options });

/** A job whose one step calls another tool with the same arguments. */
export const calling = (name: string, child: string, options = {}) =>
  job(name, (args, { call }) => call(child, child, args), options);

export const pay = tool('pay', () => 'Paid.', { approval: true });

export function dropped(): never {
  throw new Error('The connection dropped.');
}

export async function decideAll(tools: ToolManager, decision: any = { approve: true }) {
  for (const { id } of await tools.pendingApprovals()) await tools.decide(id, decision);
}

/** A stand-in that gives these replies to each message. `read` has the results that it saw last. */
export function replying(...replies: [name: string, args?: object][][]) {
  const read: unknown[] = [];
  const respond: Model['respond'] = async ({ messages }) => {
    read.splice(0, Infinity, ...messages.flatMap((m) => (m.role === 'tool' ? [m.content] : [])));
    const from = messages.findLastIndex(({ role }) => role === 'user');
    const reply = replies[messages.slice(from).filter(({ role }) => role === 'assistant').length];
    const toolCalls = (reply ?? []).map(([name, args = {}], index) => ({
      id: `${messages.length}.${index}`,
      name,
      arguments: JSON.stringify(args),
    }));
    return { text: reply ? '' : 'Done.', toolCalls };
  };
  return { respond, read };
}

/** The tool `clerk`: a sub-agent that calls `pay`. */
export async function clerk(options = {}, tools?: ToolManager) {
  const agent = new Agent({ tools: tools ?? (await managerOf([pay])), model: replying([['pay']]) });
  return agent.asTool({ name: 'clerk', description: 'Pays.', ...options });
}
