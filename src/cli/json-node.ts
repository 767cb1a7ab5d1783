/**
 * A JSON value together with the text that it was written as. Parsing rounds big integers and drops
 * repeated keys, so arguments are handed on as text, for the pipeline to judge.
 */
export interface JsonNode {
  readonly value: unknown;
  /** Valid JSON, with no space around it. */
  readonly text: string;
  /** The line that it starts on, counting from 1. */
  readonly line: number;
}

/** An array's items, or nothing for any other value. */
export function itemsOf(node: JsonNode): JsonNode[] {
  const { value } = node;
  if (!Array.isArray(value)) return [];
  return piecesOf(node).map((piece, index) => ({ ...piece, value: value[index] }));
}

/** An object's members in the order written, repeated keys included. */
export function membersOf(node: JsonNode): [string, JsonNode][] {
  if (!node.text.startsWith('{')) return [];
  const pieces = piecesOf(node);
  return pieces.flatMap((piece, index): [string, JsonNode][] => {
    if (index % 2 === 0) return [];
    const key = JSON.parse(pieces[index - 1]!.text) as string;
    return [[key, { ...piece, value: JSON.parse(piece.text) }]];
  });
}

/** Cuts an array or object at its own commas and colons. */
function piecesOf({ text, line }: JsonNode): Omit<JsonNode, 'value'>[] {
  const pieces: Omit<JsonNode, 'value'>[] = [];
  let start: { at: number; line: number } | undefined;
  let depth = 0;
  for (let at = 1; at < text.length; at++) {
    const char = text.charAt(at);
    if (char === '\n') line++;
    if (char <= ' ') continue;
    if (depth === 0 && ',:]}'.includes(char)) {
      if (start) pieces.push({ text: text.slice(start.at, at).trimEnd(), line: start.line });
      start = undefined;
      continue;
    }
    start ??= { at, line };
    if (char === '"') at = endOfString(text, at);
    else if (char === '[' || char === '{') depth++;
    else if (char === ']' || char === '}') depth--;
  }
  return pieces;
}

function endOfString(text: string, opening: number): number {
  let at = opening + 1;
  while (text[at] !== '"') at += text[at] === '\\' ? 2 : 1;
  return at;
}
