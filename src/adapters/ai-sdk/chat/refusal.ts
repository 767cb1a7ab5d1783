import { Refusal } from '../../../core/http/refusal.js';
import type { ToolFailure } from '../../../index.js';

export function repeated(): Refusal {
  return new Refusal(
    409,
    "A message can't be edited or sent again, since its tools would run again. Send a new one.",
  );
}

export function notLatest(): Refusal {
  return new Refusal(409, "That message isn't the chat's latest. Load the chat again.");
}

const ANSWER_STATUSES: Record<string, number> = {
  FORBIDDEN: 403,
  NOT_FOUND: 404,
  ALREADY_DONE: 409,
  CANCELLED: 409,
  INTERNAL_ERROR: 500,
};

/** Any other code says that the value doesn't fit. */
export function answerRefused({ code, message }: ToolFailure): Refusal {
  return new Refusal(ANSWER_STATUSES[code] ?? 400, message);
}
