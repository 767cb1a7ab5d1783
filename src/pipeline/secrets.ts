// Keeps a call's masked values out of the text that is made about the call.
import { applyMask, maskInput, redact } from '../core/mask.js';
import type { ToolFailure } from '../core/result.js';
import { jsonOf } from '../core/serialise.js';
import type { Json } from '../core/types.js';
import type { Batch, Call } from './call.js';
import { repaired } from './stored-arguments.js';

/** As much of a call as is known. */
export type Known = Partial<Pick<Call, 'tool' | 'args' | 'arguments'>> & {
  readonly batch?: Pick<Batch, 'runtime'>;
};

/** The masked values, as they came and as they were validated. */
export function secretsOf({ tool, batch, args, arguments: input }: Known): string[] {
  const mask = tool?.policy.mask;
  if (!mask) return [];
  const written = (repaired(input, batch!.runtime.limits) ?? null) as Json;
  if (!args) return [...maskInput(written, mask, tool.spec.parameters.schema).secrets];
  return [written, jsonOf(args)].flatMap((value) => applyMask(value, mask).secrets);
}

/** It is for others' text. Masking a word of a fixed sentence would show what the value is. */
export function redacted(call: Known, text: string): string {
  return call.tool?.policy.mask ? redact(text, secretsOf(call)) : text;
}

export function redactedFailure(call: Known, failure: ToolFailure): ToolFailure {
  const { message, suggestion } = failure;
  return {
    ...failure,
    message: redacted(call, message),
    ...(suggestion && { suggestion: redacted(call, suggestion) }),
  };
}
