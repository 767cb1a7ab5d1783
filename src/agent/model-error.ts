// A symbol from the global registry, so that a second copy of the package is recognised too.
const MODEL_ERROR = Symbol.for('decotool.ModelError');

/** How providers and local servers say that a request is larger than the model's context. */
const FULL_CONTEXT = new RegExp(
  [
    'context[ _-](length|window|size|limit)',
    '(prompt|input|request|conversation) (is |was )?too (long|large)',
    'maximum (prompt|model|input|sequence) length',
    'input token count.{0,40} exceeds',
    'too many (input |prompt )?tokens(?! per)',
    'too large for model',
    'reduce the length of the (messages|prompt|input)',
    'exceeded model token limit',
    'tokens exceed the configured limit',
    'max_new_tokens.{0,3} must be <=',
  ].join('|'),
  'i',
);
const PAYLOAD_TOO_LARGE = 413;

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
  /** Whether no response came at all, so that the error says nothing of the model. */
  readonly unreachable?: boolean;

  constructor(
    kind: ModelError['kind'],
    message: string,
    options?: {
      status?: number | undefined;
      cause?: unknown;
      contextFull?: boolean | undefined;
      unreachable?: boolean | undefined;
    },
  ) {
    super(message, options?.cause === undefined ? undefined : { cause: options.cause });
    this.kind = kind;
    this.status = options?.status;
    this.unreachable = options?.unreachable ?? false;
    this.contextFull =
      options?.contextFull ??
      (kind === 'rejected' && (this.status === PAYLOAD_TOO_LARGE || FULL_CONTEXT.test(message)));
  }
}

Object.defineProperty(ModelError.prototype, MODEL_ERROR, { value: true });

export function isModelError(error: unknown): error is ModelError {
  return error instanceof Error && MODEL_ERROR in error;
}

/** Whether the provider refused what the request holds, rather than who sent it or when. */
export function refusesContent({ kind, status = 0, contextFull }: ModelError): boolean {
  // llama.cpp refuses an image that its model can't see with a 500.
  return (
    contextFull || (kind === 'rejected' && ([400, 413, 422].includes(status) || status >= 500))
  );
}
