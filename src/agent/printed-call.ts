import { tryParseJson } from '../core/json.js';
import { isRecord } from '../core/types.js';

/** What small models put around a call: a code fence, or their chat template's own markers. */
const OPENING = /^(?:```\w*|<(?:tool_call|function_call|tools?)>|<\|python_tag\|>|\[TOOL_CALLS\])/;
const CLOSING = /(?:```|<\/(?:tool_call|function_call|tools?)>)$/;
const NAME_KEYS = ['name', 'tool', 'tool_name', 'function'];
const CALL_KEYS = new Set([...NAME_KEYS, 'arguments', 'parameters', 'args', 'input', 'type', 'id']);

/** A reply without the fence or the markers around it. */
export function unwrapped(text: string): string {
  return text.trim().replace(OPENING, '').replace(CLOSING, '').trim();
}

/** Whether the whole of a reply is JSON that calls one of the tools. */
export function isPrintedCall(text: string, tools: readonly { name: string }[]): boolean {
  const json = unwrapped(text);
  if (!/^[[{]/.test(json)) return false;
  const value = tryParseJson(json);
  const calls = [isRecord(value) ? (value.tool_calls ?? value) : value].flat();
  return calls.some((call) => {
    const fields = isRecord(call) && isRecord(call.function) ? call.function : call;
    if (!isRecord(fields) || !Object.keys(fields).every((key) => CALL_KEYS.has(key))) return false;
    return tools.some(({ name }) => NAME_KEYS.some((key) => fields[key] === name));
  });
}
