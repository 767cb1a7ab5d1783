// A turn as the messages that a model or a person reads.
import { jobUnderWay } from '../core/result.js';
import { mediaOf } from '../core/parts.js';
import { isAnswerSetAside, FINAL_ANSWER } from './final-answer.js';
import { legalCall } from './mend-calls.js';
import { idLeftToStaff } from './left-requests.js';
import type { ModelMessage } from './model.js';
import { failedWith, owesAnswer, type Step, type Turn } from './turn.js';

const NOTED_CODES = ['MAX_RETRIES_EXCEEDED', 'OUTCOME_UNKNOWN'];
const ANSWER_BY_CALLING = `Give your answer by calling the tool ${FINAL_ANSWER}.`;

/** The agent's advice to the model, and the steps that it follows. */
const NOTES: readonly [applies: (step: Step) => boolean, note: string][] = [
  [
    ({ reply }) => reply.flaw?.kind === 'cut_off',
    'Your last reply was cut off by a length limit or a content filter, and none of its tool ' +
      'calls ran. Give a whole reply again, and keep it shorter.',
  ],
  [
    ({ reply }) => reply.flaw?.kind === 'empty' && !reply.wantsOutput,
    'Your last reply was empty, so the user has seen nothing. Answer in words, or call a tool.',
  ],
  [({ reply }) => reply.flaw?.kind === 'empty' && !!reply.wantsOutput, ANSWER_BY_CALLING],
  [
    ({ reply }) => reply.flaw?.kind === 'printed_call',
    'Your last reply wrote a tool call out as text, so nothing ran. To use a tool, make a real ' +
      'tool call. Otherwise, answer in words.',
  ],
  [
    ({ results }) => results.some((result) => failedWith(result, NOTED_CODES)),
    'A tool is still failing after its retries, or its outcome is unknown. Do not simply repeat ' +
      'the call. Explain to the user what happened, and offer to hand over to a person (human support).',
  ],
  [
    ({ results }) => results.some((result) => idLeftToStaff(result)),
    "A call waits for staff to approve it, and its result will follow by itself. The user can't " +
      "approve it. Don't repeat the call, and don't say that it is done.",
  ],
  [
    ({ results }) => results.some((result) => jobUnderWay(result) && !idLeftToStaff(result)),
    "A task is still in progress, and its result will follow by itself. Don't repeat the call to " +
      "wait for it, and don't say that it is done.",
  ],
  [
    ({ reply }) => !!reply.late,
    'Nothing ran again just now: that was late news of what you called earlier, when it was still in ' +
      'progress. Tell the user how it stands, and go on with any request that is still open.',
  ],
  [({ reply }) => owesAnswer(reply), ANSWER_BY_CALLING],
  [
    isAnswerSetAside,
    `Another call failed, so that answer wasn't used. Take the failure into account, and call ${FINAL_ANSWER} again.`,
  ],
];

export function openingMessages({ input, parts, appended }: Turn): readonly ModelMessage[] {
  return appended ?? [{ role: 'user', content: input, ...(parts && { parts }) }];
}

/** Undefined for an empty reply, since providers refuse a message with nothing in it. */
export function replyMessage({
  reply,
  results,
}: Step): (ModelMessage & { role: 'assistant' }) | undefined {
  if (!reply.text.trim() && reply.calls.length === 0) return undefined;
  const toolCalls = reply.calls.map((call, index) => legalCall(call, results[index]));
  const native = reply.native === undefined ? undefined : { native: reply.native };
  return { role: 'assistant', content: reply.text, toolCalls, ...native };
}

/** Undefined for a call that hasn't finished. */
export function resultMessage(
  { results }: Step,
  { id, name }: { id: string; name: string },
  position: number,
): ModelMessage | undefined {
  const result = results[position];
  if (!result) return undefined;
  const { content, success } = result;
  const parts = mediaOf(result);
  return {
    role: 'tool',
    content,
    toolCallId: id,
    name,
    success,
    ...(parts.length > 0 && { parts }),
  };
}

/** A step whose calls are all settled, with the notes that follow it. */
export function stepMessages(step: Step): ModelMessage[] {
  const reply = replyMessage(step);
  const messages: ModelMessage[] = reply
    ? [reply, ...reply.toolCalls.map((call, position) => resultMessage(step, call, position)!)]
    : [];
  const { written } = step.reply;
  if (written && 'problem' in written)
    messages.push({ role: 'note', content: `That JSON is no valid answer. ${written.problem}` });
  for (const [applies, content] of NOTES)
    if (applies(step)) messages.push({ role: 'note', content });
  return messages;
}

/** What the user was told in the model's place. */
export function closingMessage({ escalation, ending, stopped }: Turn): ModelMessage | undefined {
  const content = escalation?.text ?? ending ?? stopped?.text;
  return content === undefined ? undefined : { role: 'assistant', content, toolCalls: [] };
}

/** A message as text alone. Its `content` has a line in place of each image or file. */
export function withoutParts(message: ModelMessage): ModelMessage {
  if (!('parts' in message)) return message;
  const { parts: _parts, ...rest } = message;
  return rest;
}
