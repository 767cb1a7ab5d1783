const TOOL_OUTPUT = Symbol.for('decotool.ToolOutput');

/** One part of a result that is more than text. Binary data is bytes or base64. */
export type OutputPart =
  | { type: 'text'; text: string }
  | { type: 'image' | 'audio'; data: Uint8Array | string; mimeType: string }
  | { type: 'resource'; uri: string; mimeType?: string; text: string }
  | { type: 'resource'; uri: string; mimeType?: string; data: Uint8Array | string };

/** What `toolOutput` makes. Its binary data is always base64. */
export interface ToolOutput {
  readonly parts: readonly OutputPart[];
}

/**
 * Makes a result out of text, images, audio and resources. MCP clients get the parts. A provider
 * that takes only text gets a short note in place of each binary one.
 */
export function toolOutput(...parts: (OutputPart | string)[]): ToolOutput {
  return Object.defineProperty({ parts: parts.map(normalise) }, TOOL_OUTPUT, { value: true });
}

export function isToolOutput(value: unknown): value is ToolOutput {
  return typeof value === 'object' && value !== null && TOOL_OUTPUT in value;
}

/** The text that stands for an output where only text can go. */
export function outputAsText(output: ToolOutput): string {
  return output.parts.map(partAsText).join('\n');
}

/**
 * The parts to send for an output, given its result's `content`. Where middleware or a limit has
 * changed that text, the text parts are cut from it, around the binary ones.
 */
export function partsOfContent(output: ToolOutput, content: string): readonly OutputPart[] {
  if (content === outputAsText(output)) return output.parts;
  const parts: OutputPart[] = [];
  const addText = (text: string): unknown => text.trim() && parts.push({ type: 'text', text });
  const unplaced: OutputPart[] = [];
  let rest = content;
  for (const part of output.parts.filter((candidate) => 'data' in candidate)) {
    const note = partAsText(part);
    const start = rest.indexOf(note);
    if (start < 0) {
      // A resource's address is text too, and may be what was masked.
      unplaced.push(part.type === 'resource' ? { ...part, uri: 'about:blank' } : part);
      continue;
    }
    addText(rest.slice(0, start).replace(/\n$/, ''));
    parts.push(part);
    rest = rest.slice(start + note.length).replace(/^\n/, '');
  }
  addText(rest);
  return [...parts, ...unplaced];
}

function normalise(part: OutputPart | string): OutputPart {
  if (typeof part === 'string') return { type: 'text', text: part };
  if (!('data' in part) || typeof part.data === 'string') return part;
  return { ...part, data: Buffer.from(part.data).toString('base64') };
}

export function partAsText(part: OutputPart): string {
  if (part.type === 'text') return part.text;
  if ('text' in part) return `[resource ${part.uri}]\n${part.text}`;
  return `[${labelOf(part)} can't be shown as text]`;
}

/** A result's text, for a model that is sent these of its binary parts as well. */
export function sayAttached(content: string, attached: readonly OutputPart[]): string {
  return attached.reduce(
    (text, part) =>
      'data' in part
        ? text.replace(partAsText(part), () => `[${labelOf(part)} is attached]`)
        : text,
    content,
  );
}

function labelOf(part: Extract<OutputPart, { data: unknown }>): string {
  const what = part.type === 'resource' ? `resource ${part.uri}` : part.type;
  const bytes = Buffer.byteLength(part.data, 'base64');
  return `${what} (${part.mimeType ?? 'binary'}, ${bytes} bytes)`;
}
