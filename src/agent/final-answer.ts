// The tool by which a model gives an answer of a declared shape.
import { ConfigError } from '../core/errors.js';
import type { ArgumentLimits, Parameters } from '../core/parameters.js';
import type { ToolResult } from '../core/result.js';
import { listEntry } from '../formats/list-entry.js';
import { failed } from '../pipeline/results.js';
import { declaredParameters } from '../schema/parameters.js';
import type { ModelError } from './model-error.js';
import { offered, type ModelTool, type ModelToolCall, type ToolChoice } from './model.js';
import type { OutputSchema } from './run.js';
import type { Reply, Step } from './turn.js';

export const FINAL_ANSWER = 'final_answer';
/** Its name, with what models put around a name. */
const NAMED = /^\s*(?:\w+[.:/])*final_answer(?:<\|.*|\(\)|:\d+)?\s*$/s;
const BLAMES_CHOICE = /tool[ _]?choice|forced? (tool|function)/i;
const DESCRIPTION = 'Give your final answer. Call it once, alone, when you have all that you need.';

export interface FinalAnswer {
  readonly tool: ModelTool;
  readonly parameters: Parameters;
}

const made = new WeakMap<object, FinalAnswer>();
/** The results whose `data` is still what the schema gave, and not a stored copy. */
const validated = new WeakSet<ToolResult>();

export function finalAnswerFor(output: OutputSchema): FinalAnswer {
  let answer = made.get(output);
  if (!answer) {
    const named = { name: FINAL_ANSWER, description: DESCRIPTION };
    const parameters = declaredParameters(output, 'Agent, `output`', false);
    const { schema } = parameters;
    const tool = offered(
      listEntry({ ...named, schema, effect: 'read' }, 'openai', false).function,
      schema,
    );
    made.set(output, (answer = { tool, parameters }));
  }
  return answer;
}

export function outputMissing(): ConfigError {
  return new ConfigError('Agent.resume: this run was given an `output`. Pass the same one again.');
}

export function isAnswer({ wantsOutput }: Reply, { name }: ModelToolCall): boolean {
  return wantsOutput === true && NAMED.test(name);
}

/**
 * Whether a request may have failed for forcing the answer, which thinking models refuse. Their
 * wordings vary, so any refusal is worth one request that doesn't force it.
 */
export function mayRefuseForcing(choice: ToolChoice | undefined, error: ModelError): boolean {
  if (typeof choice !== 'object' || choice.name !== FINAL_ANSWER || error.contextFull) return false;
  return error.kind === 'rejected' || BLAMES_CHOICE.test(error.message);
}

/** Repairs and validates an answer, as a tool's arguments are. */
export async function takeAnswer(
  { parameters }: FinalAnswer,
  call: ModelToolCall,
  limits: ArgumentLimits,
): Promise<ToolResult> {
  const parsed = await parameters.parse(call.arguments, limits);
  if (!parsed.ok) {
    const { ok: _ok, ...failure } = parsed;
    return failed({ id: call.id, name: FINAL_ANSWER }, failure);
  }
  const { value: data, repairs } = parsed;
  const result: ToolResult = {
    toolCallId: call.id,
    name: FINAL_ANSWER,
    success: true,
    data,
    content: 'Received.',
    ...(repairs && { repairs }),
  };
  validated.add(result);
  return result;
}

/** The answer that ends the run, if this step has one. */
export async function answerIn(
  step: Step,
  answer: FinalAnswer | undefined,
  limits: ArgumentLimits,
): Promise<{ data: unknown } | undefined> {
  const position = positionOfAnswer(step);
  if (position < 0 || isAnswerSetAside(step)) return undefined;
  const result = step.results[position] as ToolResult & { data: unknown };
  if (!answer || validated.has(result)) return result;
  // The store doesn't keep classes, so the answer is read again.
  const again = await takeAnswer(answer, step.reply.calls[position]!, limits);
  return again.success ? again : result;
}

/** An answer was written before the calls beside it ran, so it can't stand if one of them failed. */
export function isAnswerSetAside(step: Step): boolean {
  const { reply, results } = step;
  return (
    positionOfAnswer(step) >= 0 &&
    reply.calls.some((call, index) => !results[index]?.success && !isAnswer(reply, call))
  );
}

function positionOfAnswer({ reply, results }: Step): number {
  return reply.calls.findIndex((call, index) => isAnswer(reply, call) && results[index]?.success);
}
