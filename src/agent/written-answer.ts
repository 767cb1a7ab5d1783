// A typed answer that the model wrote as JSON text, in place of a call of `final_answer`.
import { tryParseJson } from '../core/json.js';
import type { ArgumentLimits } from '../core/parameters.js';
import { jsonOf } from '../core/serialise.js';
import { isRecord, type Json } from '../core/types.js';
import { listOf, propertiesOf } from '../schema/dialects/subschemas.js';
import { FINAL_ANSWER, takeAnswer, type FinalAnswer } from './final-answer.js';
import type { ModelTool } from './model.js';
import type { StepPlan } from './prepare-step.js';
import { isPrintedCall, unwrapped } from './printed-call.js';
import type { RunContext } from './run-context.js';
import { askedSteps, owesAnswer, type Reply, type Turn, type WrittenAnswer } from './turn.js';

const FENCE = /^ *```\w* *$/m;

/**
 * Validates a reply that is a JSON object. One among other words may be only an example, so it
 * counts only if the model was just told to give its answer, and if it is the one block of code.
 */
export async function readWrittenAnswer(
  { output: answer, runtime: { limits } }: RunContext,
  turn: Turn,
  { tools }: StepPlan,
  text: string,
): Promise<WrittenAnswer | undefined> {
  if (!answer) return undefined;
  const wasTold = askedSteps(turn)
    .slice(-1)
    .some(({ reply }) => owesAnswer(reply));
  const blocks = wasTold ? text.split(FENCE) : [];
  const whole = unwrapped(blocks.length === 3 ? blocks[1]! : text);
  if (!whole.startsWith('{') || !whole.endsWith('}')) return undefined;
  const json = argumentsIn(whole, answer, tools);
  if (json === undefined) return undefined;
  const result = await takeAnswer(answer, { id: '', name: FINAL_ANSWER, arguments: json }, limits);
  if (!result.success) return { problem: result.error.message };
  return { json, data: jsonOf(result.data) as Json };
}

/** The answer that a stored reply holds. The store doesn't keep classes, so it is read again. */
export async function writtenAnswerIn(
  { written }: Reply,
  answer: FinalAnswer | undefined,
  limits: ArgumentLimits,
): Promise<{ data: unknown } | undefined> {
  if (!written || !('json' in written)) return undefined;
  const again = await answer?.parameters.parse(written.json, limits);
  return { data: again?.ok ? again.value : structuredClone(written.data) };
}

/** A schema that requires nothing fits any object, so one about something else is told apart. */
function argumentsIn(
  json: string,
  { tool }: FinalAnswer,
  tools: readonly ModelTool[],
): string | undefined {
  const value = tryParseJson(json);
  const declared = propertiesOf(tool.parameters);
  const isDeclared = (key: string): boolean => Object.hasOwn(declared, key);
  if (!isRecord(value) || Object.keys(value).every(isDeclared)) return json;
  if (isPrintedCall(json, [tool])) {
    const call = isRecord(value.function) ? value.function : value;
    const args = call.arguments ?? call.parameters ?? call.args ?? call.input;
    return typeof args === 'string' ? args : JSON.stringify(args);
  }
  if (isPrintedCall(json, tools)) return undefined;
  const fitsAnything =
    Object.keys(declared).length > 0 && listOf(tool.parameters.required).length === 0;
  return fitsAnything && !Object.keys(value).some(isDeclared) ? undefined : json;
}
