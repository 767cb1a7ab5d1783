/** A request that isn't served. Its message is for the client. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function repeated(): Refusal {
  return new Refusal(
    409,
    "A message can't be edited or sent again, since its tools would run again. Send a new one.",
  );
}

export function notLatest(): Refusal {
  return new Refusal(409, "That message isn't the chat's latest. Load the chat again.");
}
