// Other frameworks make the calls of one model's reply together, but each through its own `callTools`.

/** Holds the name of the reply that a loop's next call would belong to. `pipeline/batch.ts` sets and clears it. */
export interface SharedReply {
  id?: string | undefined;
}

export const SHARED_REPLY: unique symbol = Symbol.for('decotool.sharedReply');

/** A copy of a loop's options, with which calls that start together count as one reply. */
export function sharingReplies<Options extends object>(options: Options): Options {
  return { ...options, [SHARED_REPLY]: {} satisfies SharedReply };
}
