// The official client, made to hand back each prompt, so that a test chooses where the answer goes.
import { isInputRequiredResult, type Client } from '@modelcontextprotocol/client';
import { connect, http } from './official-client.js';

export const YES = { action: 'accept', content: { approve: true } };
export const NO = { action: 'decline' };

export interface Heard {
  /** The approvals that the user is asked about. */
  asked: string[];
  /** A failure's code, or else the first text. */
  said: string | undefined;
}

export type Send = (
  name: string,
  args?: Record<string, unknown>,
  inputResponses?: Record<string, unknown>,
) => Promise<Heard>;

export function sender(client: Client): Send {
  return async (name, args = {}, inputResponses) => {
    const params = { name, arguments: args, ...(inputResponses && { inputResponses }) };
    const result = await client.callTool(params, { allowInputRequired: true });
    if (isInputRequiredResult(result))
      return { asked: Object.keys(result.inputRequests ?? {}), said: undefined };
    const { error } = (result.structuredContent ?? {}) as { error?: { code: string } };
    return { asked: [], said: error?.code ?? (result.content[0] as { text: string }).text };
  };
}

export async function prompting(url: string, headers?: Record<string, string>): Promise<Send> {
  const options = { capabilities: { elicitation: {} } };
  return sender(await connect(http(url, headers), '2026-07-28', options));
}
