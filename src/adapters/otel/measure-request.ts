import type { Attributes, Meter } from '@opentelemetry/api';
import { ModelError, type Model, type ModelReply } from '../../index.js';
import { instrumentsOf, startClock } from './metrics.js';
import { errorType } from './spans.js';

/** Records the duration and the tokens of one request, under the model that was asked. */
export async function measureRequest(
  options: { meter?: Meter | undefined },
  model: Model,
  ask: () => Promise<ModelReply>,
): Promise<ModelReply> {
  const attributes: Attributes = {
    'gen_ai.operation.name': 'chat',
    'gen_ai.provider.name': model.provider ?? 'unknown',
    ...(model.name && { 'gen_ai.request.model': model.name }),
  };
  const seconds = startClock();
  let reply: ModelReply;
  try {
    reply = await ask();
  } catch (error) {
    const type =
      error instanceof ModelError ? String(error.status ?? error.kind) : errorType(error);
    instrumentsOf(options).request.record(seconds(), { ...attributes, 'error.type': type });
    throw error;
  }
  const { request, tokens } = instrumentsOf(options);
  request.record(seconds(), attributes);
  for (const type of ['input', 'output'] as const) {
    // The agent has yet to check what a model of the user's own gave.
    const count = reply?.usage?.[`${type}Tokens`];
    if (Number.isFinite(count)) tokens.record(count!, { ...attributes, 'gen_ai.token.type': type });
  }
  return reply;
}
