import { ConfigError } from '../core/errors.js';
import { clip } from '../core/text.js';
import { itemsOf, type JsonNode, membersOf } from './json-node.js';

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
export function findCalls(node: JsonNode, source: string, depth = 0): Call[] {
  const within = (inner: JsonNode): Call[] => findCalls(inner, source, depth + 1);
  if (depth > MAX_DEPTH) throw refusal(source, node, 'this is nested too deeply to be a call');
  if (Array.isArray(node.value)) return itemsOf(node).flatMap(within);

  const fields = fieldsOf(node, source);
  const role = pick(fields, ['role'])?.value;
  if (typeof role === 'string' && !MODEL_ROLES.has(role)) {
    throw refusal(
      source,
      node,
      `this is a "${clip(role, 20)}" message, and only an assistant's holds calls`,
    );
  }

  const alternatives = pick(fields, ALTERNATIVES);
  if (alternatives) return itemsOf(alternatives).slice(0, 1).flatMap(within);

  const wrapped = pick(fields, WRAPPERS);
  if (wrapped && pick(fields, ARGUMENTS)) {
    throw refusal(source, node, 'the arguments belong beside the name');
  }
  if (wrapped) return [{ ...toCall(wrapped, source), ...idOf(fields) }];

  const type = pick(fields, ['type'])?.value;
  const isNamed = pick(fields, NAMES) !== undefined && role === undefined;
  if (isNamed && (type === undefined || CALL_TYPES.has(type as string))) {
    return [toCall(node, source)];
  }
  const isProse =
    type === undefined && role === undefined && typeof fields.get('text')?.value === 'string';
  if (isProse || (typeof type === 'string' && PASSED_OVER.test(type))) return [];

  const list = LISTS.map((key) => fields.get(key)).find(holdsSomething);
  if (list) return within(list);
  if (role !== undefined && [...fields.values()].every((field) => !holdsCall(field))) return [];
  throw refusal(source, node, `${excerpt(node)} isn't a tool call`);
}

function toCall(node: JsonNode, source: string): Call {
  const fields = fieldsOf(node, source);
  const name = pick(fields, NAMES)?.value;
  if (typeof name !== 'string') throw refusal(source, node, 'this call has no "name"');

  const given = pick(fields, ARGUMENTS);
  // A misspelt key must not make the tool run with no arguments.
  const stray = [...fields.keys()].find(
    (key) => !KEYS_OF_A_BARE_CALL.has(key) && !ARGUMENTS.includes(key),
  );
  if (!given && stray !== undefined) {
    throw refusal(source, node, `this call has "${clip(stray, 40)}" but no "arguments"`);
  }
  const text = typeof given?.value === 'string' ? given.value : (given?.text ?? '{}');
  return { id: '', ...idOf(fields), type: 'function', function: { name, arguments: text } };
}

function idOf(fields: Map<string, JsonNode>): { id?: string } {
  const id = pick(fields, IDS);
  return id ? { id: typeof id.value === 'string' ? id.value : id.text } : {};
}

function fieldsOf(node: JsonNode, source: string): Map<string, JsonNode> {
  const fields = new Map<string, JsonNode>();
  for (const [key, field] of membersOf(node)) {
    if (fields.has(key)) throw refusal(source, field, `"${clip(key, 40)}" is given twice`);
    fields.set(key, field);
  }
  return fields;
}

/** Python's SDKs write null for whatever is absent. */
function pick(fields: Map<string, JsonNode>, keys: string[]): JsonNode | undefined {
  return keys.map((key) => fields.get(key)).find((field) => field && field.value !== null);
}

function holdsSomething(field: JsonNode | undefined): boolean {
  const value = field?.value;
  return typeof value === 'object' && value !== null && Object.keys(value).length > 0;
}

/** Whether a message's field looks like calls under a key that no provider uses. */
function holdsCall(field: JsonNode): boolean {
  return holdsSomething(field) && field.text.includes('"name"');
}

function excerpt(node: JsonNode): string {
  return clip(node.text.slice(0, 1000).replace(/\s+/g, ' '), 60);
}

function refusal(source: string, node: JsonNode, problem: string): ConfigError {
  return new ConfigError(`${source}:${node.line}: ${problem}. A call looks like ${CALL_EXAMPLE}.`);
}
