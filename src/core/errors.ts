// A symbol from the global registry, so that a second copy of the package is recognised too.
const TOOL_ERROR = Symbol.for('decotool.ToolError');
const CONFIG_ERROR = Symbol.for('decotool.ConfigError');

/**
 * A failure that the model should read. Its code, message and suggestion reach the model as
 * written. The text of any other exception is hidden from it.
 */
export class ToolError extends Error {
  override readonly name: string = 'ToolError';
  /** What kind of failure it is. `RATE_LIMITED`, `SERVICE_UNAVAILABLE` and `TIMEOUT` are retried. */
  readonly code: string;
  /** What the model could do next. */
  readonly suggestion: string | undefined;

  constructor(code: string, message: string, options?: { suggestion?: string; cause?: unknown }) {
    super(message, options?.cause === undefined ? undefined : { cause: options.cause });
    this.code = code;
    this.suggestion = options?.suggestion;
  }
}

/** A mistake in a declaration, the wiring or the configuration. It names the place and the fix. */
export class ConfigError extends Error {
  override readonly name: string = 'ConfigError';
}

Object.defineProperty(ToolError.prototype, TOOL_ERROR, { value: true });
Object.defineProperty(ConfigError.prototype, CONFIG_ERROR, { value: true });

export function isToolError(error: unknown): error is ToolError {
  return error instanceof Error && TOOL_ERROR in error;
}

export function isConfigError(error: unknown): error is ConfigError {
  return error instanceof Error && CONFIG_ERROR in error;
}

/** The message of anything that was thrown. */
export function messageOf(error: unknown): string {
  try {
    return error instanceof Error ? error.message || error.name : String(error);
  } catch {
    return 'an unprintable value';
  }
}
