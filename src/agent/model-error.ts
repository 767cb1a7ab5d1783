// A symbol from the global registry, so that a second copy of the package is recognised too.
const MODEL_ERROR = Symbol.for('decotool.ModelError');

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

  constructor(
    kind: ModelError['kind'],
    message: string,
    options?: { status?: number | undefined; cause?: unknown },
  ) {
    super(message, options?.cause === undefined ? undefined : { cause: options.cause });
    this.kind = kind;
    this.status = options?.status;
  }
}

Object.defineProperty(ModelError.prototype, MODEL_ERROR, { value: true });

export function isModelError(error: unknown): error is ModelError {
  return error instanceof Error && MODEL_ERROR in error;
}
