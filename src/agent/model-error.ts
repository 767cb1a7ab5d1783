// A symbol from the global registry, so that a second copy of the package is recognised too.
const MODEL_ERROR = Symbol.for('decotool.ModelError');

/** How providers and local servers say that a request is larger than the model's context. */
const FULL_CONTEXT = new RegExp(
  [
    'context[ _-](length|window|size|limit)',
    '(prompt|input|request|conversation|messages?|payload) (is |was |are )?too (long|large)',
    'maximum (prompt|model|input|sequence) length',
    '(input|prompt) (token count|tokens|length).{0,60} exceed',
    // A rate limit speaks of too many tokens too.
    'too many (input |prompt )?tokens(?! per|, please wait)',
    'too many total text bytes',
    'too much media',
    'exceeds? (the )?(customer )?model maximum',
    'exceeds? the max(imum)? (number of|allowed) (input )?tokens',
    'range of input length should be',
    'request payload size exceeds',
    // A short bound is one on a name.
    'expected maxLength: \\d{4,}.{0,20}actual',
    '^model_length$',
    'too large for model',
    'reduce the length of the (messages|prompt|input)',
    'exceeded model token limit',
    'tokens exceed the configured limit',
    'max_new_tokens.{0,3} must be <=',
  ].join('|'),
  'i',
);
export const PAYLOAD_TOO_LARGE = 413;

/** A model request that failed. Its `kind` tells the agent what to do. */
export class ModelError extends Error {
  override readonly name: string = 'ModelError';
  /**
   * - `rejected`: asking again won't help. The run rejects with this error.
   * - `unavailable`: the provider is down, and retries are spent. The run escalates.
   * - `interrupted`: the reply broke off part-way. The agent asks again.
   */
  readonly kind: 'rejected' | 'unavailable' | 'interrupted';
  /** The HTTP status, if there was one. */
  readonly status: number | undefined;
  /**
   * Whether the request was too long for the model, so that the agent should shorten it and ask
   * again. Where it isn't given, a `rejected` error's status and wording decide.
   */
  readonly contextFull: boolean;
  /** Whether the provider refused what the request holds, where `status` doesn't show that. */
  readonly contentRefused?: boolean;
  /** Whether no response came at all, so that the error says nothing of the model. `recordModel` doesn't save it. */
  readonly unreachable?: boolean;

  constructor(
    kind: ModelError['kind'],
    message: string,
    options?: {
      status?: number | undefined;
      cause?: unknown;
      contextFull?: boolean | undefined;
      contentRefused?: boolean | undefined;
      unreachable?: boolean | undefined;
    },
  ) {
    super(message, options?.cause === undefined ? undefined : { cause: options.cause });
    this.kind = kind;
    this.status = options?.status;
    this.contentRefused = options?.contentRefused ?? false;
    this.unreachable = options?.unreachable ?? false;
    this.contextFull =
      options?.contextFull ??
      (kind === 'rejected' && (this.status === PAYLOAD_TOO_LARGE || saysContextFull(message)));
  }
}

Object.defineProperty(ModelError.prototype, MODEL_ERROR, { value: true });

export function isModelError(error: unknown): error is ModelError {
  return error instanceof Error && MODEL_ERROR in error;
}

export function saysContextFull(words: string): boolean {
  return FULL_CONTEXT.test(words);
}
