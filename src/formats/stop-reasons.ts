/** What the names of a normal stop are made of: "end_turn", "eos_token", "toolUse", "COMPLETE". */
const NORMAL_WORDS = new Set(
  `stop stopped end ended endoftext finish finished complete completed done normal natural ok success
  eos eot eom eog token sequence word string matched turn text message of reason
  tool tools function call calls use`.split(/\s+/),
);

/** Whether a provider's reason says that the model ended its reply by itself. An unknown one doesn't. */
export function isNormalStop(reason: string): boolean {
  const words = reason.match(/[A-Z]?[a-z]+|[A-Z]+|[^\s\p{P}\p{S}]/gu) ?? [];
  return words.every((word) => NORMAL_WORDS.has(word.toLowerCase()));
}
