import { ConfigError, isToolError, messageOf, ToolError } from '../../../core/errors.js';
import { isRecord } from '../../../core/types.js';
import { describeServer, type McpClientOptions, type McpHeadersContext } from './options.js';

/** The headers for connecting and listing, where there is no call. */
export async function listingHeaders(options: McpClientOptions): Promise<Headers> {
  try {
    return await readHeaders(options, { locals: {} });
  } catch (cause) {
    const advice =
      typeof options.headers === 'function'
        ? '\nIt is also called to list the tools, with no principal and empty `locals`.'
        : '';
    throw new ConfigError(
      `${describeServer(options)}: \`headers\` failed: ${messageOf(cause)}${advice}`,
      { cause },
    );
  }
}

/** The headers for one call. Any failure is a `ToolError`, since nothing has been sent. */
export async function callHeaders(
  options: McpClientOptions,
  context: McpHeadersContext,
): Promise<Headers> {
  try {
    return await readHeaders(options, context);
  } catch (cause) {
    if (isToolError(cause)) throw cause;
    const message = "The credentials for the call couldn't be found, so it didn't run.";
    throw new ToolError('REMOTE_ERROR', message, { cause });
  }
}

async function readHeaders(
  { headers: given = {} }: McpClientOptions,
  context: McpHeadersContext,
): Promise<Headers> {
  const values: unknown = typeof given === 'function' ? await given(context) : given;
  if (values instanceof Headers) return values;
  if (!isRecord(values)) throw new Error("it must give an object, such as { 'x-api-key': key }.");
  const headers = new Headers();
  for (const [name, value] of Object.entries(values)) {
    try {
      if (value !== undefined) headers.set(name, value as string);
    } catch {
      // Node's own error quotes the value, which may be a secret.
      throw new Error(`the header ${JSON.stringify(name)} has a character that HTTP can't carry.`);
    }
  }
  return headers;
}
