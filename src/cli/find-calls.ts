import { ConfigError } from '../core/errors.js';
import { clip } from '../core/text.js';
import type { JsonNode } from './json-node.js';

/** A call in Chat Completions' shape, which carries its arguments as text. */
export interface Call {
  id: string;
  type: 'function';
  function: { name: string; arguments: string };
}

export const CALL_EXAMPLE = '{"name": "add", "arguments": {"a": 1, "b": 2}}';

// What the providers call each part. In each list, the first key that is present wins.
const WRAPPERS = ['function', 'functionCall', 'function_call', 'toolUse'];
const LISTS = ['tool_calls', 'toolCalls', 'content', 'parts', 'output', 'message'];
const ALTERNATIVES = ['choices', 'candidates'];
const IDS = ['call_id', 'toolCallId', 'toolUseId', 'id'];
const NAMES = ['name', 'toolName'];
const ARGUMENTS = ['arguments', 'input', 'args', 'parameters'];

const KEYS_OF_A_BARE_CALL = new Set([...IDS, ...NAMES, 'type', 'index', 'status']);
const CALL_TYPES = new Set(['function', 'function_call', 'tool_use', 'tool_call', 'tool-call']);
/** Parts of a reply that are prose, or tools that the provider has already run itself. */
const PASSED_OVER =
  /text|thinking|reasoning|refusal|^server_|^mcp_|_tool_result$|(search|interpreter|generation)_call$/;
const MODEL_ROLES = new Set(['assistant', 'model']);
const MAX_DEPTH = 16;

/** The calls in a call, a list, or a provider's message or reply. Nothing unknown is passed over. */
export function findCalls(node: JsonNode, depth = 0): Call[] {
  const within = (inner: JsonNode): Call[] => findCalls(inner, depth + 1);
  if (depth > MAX_DEPTH) throw refusal(node, 'this is nested too deeply to be a call');
  if (node.isArray) return node.items().flatMap(within);

  const fields = fieldsOf(node);
  const role = pick(fields, ['role'])?.scalar;
  if (typeof role === 'string' && !MODEL_ROLES.has(role)) {
    throw refusal(
      node,
      `this is a "${clip(role, 20)}" message, and only an assistant's holds calls`,
    );
  }

  const alternatives = pick(fields, ALTERNATIVES);
  if (alternatives) return alternatives.items().slice(0, 1).flatMap(within);

  const wrapped = pick(fields, WRAPPERS);
  if (wrapped && pick(fields, ARGUMENTS)) {
    throw refusal(node, 'the arguments belong beside the name');
  }
  if (wrapped) return [{ ...toCall(wrapped), ...idOf(fields) }];

  const type = pick(fields, ['type'])?.scalar;
  const isNamed = pick(fields, NAMES) !== undefined && role === undefined;
  if (isNamed && (type === undefined || CALL_TYPES.has(type as string))) {
    return [toCall(node)];
  }
  const isProse =
    type === undefined && role === undefined && typeof fields.get('text')?.scalar === 'string';
  if (isProse || (typeof type === 'string' && PASSED_OVER.test(type))) return [];

  const list = LISTS.map((key) => fields.get(key)).find((field) => field?.holdsSomething);
  if (list) return within(list);
  if (role !== undefined && [...fields.values()].every((field) => !holdsCall(field))) return [];
  throw refusal(node, `${excerpt(node)} isn't a tool call`);
}

function toCall(node: JsonNode): Call {
  const fields = fieldsOf(node);
  const name = pick(fields, NAMES)?.scalar;
  if (typeof name !== 'string') throw refusal(node, 'this call has no "name"');

  const given = pick(fields, ARGUMENTS);
  // A misspelt key must not make the tool run with no arguments.
  const stray = [...fields.keys()].find(
    (key) => !KEYS_OF_A_BARE_CALL.has(key) && !ARGUMENTS.includes(key),
  );
  if (!given && stray !== undefined) {
    throw refusal(node, `this call has "${clip(stray, 40)}" but no "arguments"`);
  }
  const text = typeof given?.scalar === 'string' ? given.scalar : (given?.text ?? '{}');
  return { id: '', ...idOf(fields), type: 'function', function: { name, arguments: text } };
}

function idOf(fields: Map<string, JsonNode>): { id?: string } {
  const id = pick(fields, IDS);
  return id ? { id: typeof id.scalar === 'string' ? id.scalar : id.text } : {};
}

function fieldsOf(node: JsonNode): Map<string, JsonNode> {
  const fields = new Map<string, JsonNode>();
  for (const [key, field] of node.members()) {
    if (fields.has(key)) throw refusal(field, `"${clip(key, 40)}" is given twice`);
    fields.set(key, field);
  }
  return fields;
}

/** Python's SDKs write null for whatever is absent. */
function pick(fields: Map<string, JsonNode>, keys: string[]): JsonNode | undefined {
  return keys.map((key) => fields.get(key)).find((field) => field && field.scalar !== null);
}

/** Whether a message's field looks like calls under a key that no provider uses. */
function holdsCall(field: JsonNode): boolean {
  return field.holdsSomething && field.text.includes('"name"');
}

function excerpt(node: JsonNode): string {
  return clip(node.text.slice(0, 1000).replace(/\s+/g, ' '), 60);
}

function refusal(node: JsonNode, problem: string): ConfigError {
  return new ConfigError(`${node.place}: ${problem}. A call looks like ${CALL_EXAMPLE}.`);
}
