// The file that recordModel writes and replayModel reads.
import { mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { digest } from '../core/crypto.js';
import { decodeText } from '../core/decode-text.js';
import { ConfigError, messageOf } from '../core/errors.js';
import { isRecord } from '../core/types.js';
import type { ModelError, ModelMessage, ModelReply, ModelRequest, ToolChoice } from '../index.js';
import { parseJson } from '../loader/parse-json.js';

const FORMAT = 'decotool-recording';
const VERSION = 1;

export interface RecordingOptions {
  /** Text to mask, beyond the usual shapes of keys and the environment's own secrets. */
  secrets?: readonly (string | undefined)[] | undefined;
}

/** What a replay compares. Call ids are left out, since the agent mints some at random. */
export interface RecordedRequest {
  instructions: string | null;
  tools: ModelRequest['tools'];
  toolChoice?: ToolChoice | undefined;
  omittedTurns?: number | undefined;
  messages: RecordedMessage[];
}

export interface RecordedMessage {
  role: ModelMessage['role'];
  content: string;
  /** The hashes of a user's images and files. */
  media?: string[];
  name?: string;
  success?: boolean;
  toolCalls?: { name: string; arguments: string }[];
}

export interface Exchange {
  request: RecordedRequest;
  reply?: ModelReply;
  error?: Pick<ModelError, 'kind' | 'message' | 'status' | 'contentRefused'> & {
    contextFull?: boolean;
  };
}

export function describeRequest(request: ModelRequest): RecordedRequest {
  const { instructions = null, tools, toolChoice, omittedTurns, messages } = request;
  return { instructions, tools, toolChoice, omittedTurns, messages: messages.map(describeMessage) };
}

export function pathOf(file: string | URL): string {
  return typeof file === 'string' ? file : fileURLToPath(file);
}

export async function writeRecording(
  path: string,
  model: string | undefined,
  exchanges: Exchange[],
): Promise<void> {
  const text = JSON.stringify({ format: FORMAT, version: VERSION, model, exchanges }, undefined, 2);
  const partial = `${path}.${process.pid}.tmp`;
  await mkdir(dirname(path), { recursive: true });
  await writeFile(partial, `${text}\n`);
  await rename(partial, path);
}

export async function readRecording(path: string): Promise<Exchange[]> {
  const bytes = await readFile(path).catch((cause: unknown) => {
    throw new ConfigError(`${path} can't be read. Make it with recordModel. ${messageOf(cause)}`, {
      cause,
    });
  });
  const file = await parseJson(decodeText(bytes, path), path);
  if (!isRecord(file) || file.format !== FORMAT) {
    throw new ConfigError(`${path} is not a recording. Make it with recordModel.`);
  }
  if (file.version !== VERSION) {
    throw new ConfigError(
      `${path} is in format ${JSON.stringify(file.version)}, and this decotool reads format ` +
        `${VERSION}. Upgrade decotool, or record it again.`,
    );
  }
  if (Array.isArray(file.exchanges) && file.exchanges.every(isExchange)) return file.exchanges;
  throw new ConfigError(`${path} has a damaged list of exchanges. Record it again.`);
}

function describeMessage(message: ModelMessage): RecordedMessage {
  const { role, content } = message;
  if (message.role === 'tool')
    return { role, name: message.name, success: message.success, content };
  if (message.role !== 'assistant') {
    const media = message.parts?.flatMap((part) => ('data' in part ? digest(part.data) : []));
    return { role, content, ...(media && { media }) };
  }
  return { role, content, toolCalls: message.toolCalls.map(({ id: _id, ...call }) => call) };
}

function isExchange(value: unknown): value is Exchange {
  if (!isRecord(value) || !isRecord(value.request)) return false;
  const { tools, messages } = value.request;
  const listsAreWhole = [tools, messages].every(
    (list) => Array.isArray(list) && list.every(isRecord),
  );
  return listsAreWhole && (isRecord(value.reply) || isRecord(value.error));
}
