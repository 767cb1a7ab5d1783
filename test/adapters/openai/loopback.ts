// A loopback server that gives written replies, and builders for them in both of OpenAI's APIs.
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text as readText } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

export type Reply = (response: ServerResponse) => void;
export type Call = [id: string, name: string, args: unknown];

export async function serve(...replies: Reply[]) {
  const requests: { url: string; headers: IncomingHttpHeaders; body: any }[] = [];
  const server = createServer(async (request, response) => {
    requests.push({
      url: request.url!,
      headers: request.headers,
      body: JSON.parse((await readText(request)) || '{}'),
    });
    (replies[requests.length - 1] ?? failure(400, { message: 'The test has no more replies.' }))(
      response,
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return { requests, baseURL: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1` };
}

export function raw(body: string, type = 'text/event-stream', status = 200): Reply {
  return (response) =>
    response.writeHead(status, { 'content-type': type, 'retry-after-ms': '1' }).end(body);
}

export function json(body: unknown, status = 200): Reply {
  return raw(JSON.stringify(body), 'application/json', status);
}

export function failure(status: number, error: object): Reply {
  return json({ error }, status);
}

export function asEvents(events: unknown[]): string {
  return events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('');
}

export function stream(...events: unknown[]): Reply {
  return raw(`${asEvents(events)}data: [DONE]\n\n`);
}

/** Sends these events, and then nothing, without closing. */
export function stall(...events: unknown[]): Reply {
  return (response) =>
    response
      .writeHead(200, { 'content-type': 'text/event-stream' })
      .write(`: hi\n\n${asEvents(events)}`);
}

export function delta(fields: object, finish: string | null = null) {
  return { choices: [{ index: 0, delta: fields, finish_reason: finish }] };
}

export function chatReply(content: string | null, ...calls: Call[]): Reply {
  const toolCalls = calls.map(([id, name, args]) => ({
    id,
    type: 'function',
    function: { name, arguments: JSON.stringify(args) },
  }));
  const message = {
    role: 'assistant',
    content,
    ...(calls.length > 0 && { tool_calls: toolCalls }),
  };
  return json({
    choices: [{ index: 0, message, finish_reason: calls.length > 0 ? 'tool_calls' : 'stop' }],
    usage: { prompt_tokens: 10, completion_tokens: 2, total_tokens: 12 },
  });
}

export function messageItem(text: string, fields: object = {}) {
  const content = [{ type: 'output_text', text, annotations: [], logprobs: [] }];
  return {
    type: 'message',
    id: 'msg_1',
    role: 'assistant',
    status: 'completed',
    content,
    ...fields,
  };
}

export function callItem(...[id, name, args]: Call) {
  return {
    type: 'function_call',
    id: `fc_${id}`,
    call_id: id,
    name,
    arguments: JSON.stringify(args),
    status: 'completed',
  };
}

export function responseOf(output: object[], status = 'completed') {
  return {
    object: 'response',
    status,
    error: null,
    output,
    usage: { input_tokens: 10, output_tokens: 2, total_tokens: 12 },
  };
}

export function responseEvents(output: object[], status = 'completed'): object[] {
  return [
    ...output.map((item, index) => ({
      type: 'response.output_item.done',
      output_index: index,
      item,
    })),
    { type: `response.${status}`, response: responseOf(output, status) },
  ];
}

/** A streamed reply with llama.cpp's fingerprint. */
export function llamaReply(content: string): Reply {
  return stream({ ...delta({ content }, 'stop'), system_fingerprint: 'b9222-3c585b3' });
}

/** The part of llama.cpp's /props that says whether it can call tools. */
export function llamaProps(supportsTools: boolean): Reply {
  return json({ chat_template_caps: { supports_tools: supportsTools } });
}
