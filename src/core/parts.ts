import { isToolOutput, partsOfContent, type OutputPart } from './tool-output.js';
import type { ToolResult } from './result.js';

/** One part of a user's message: what `toolOutput` takes, or an image's address. */
export type Part = string | OutputPart | { type: 'image'; url: string };

/** A part whose bytes are base64 in `data`. */
export type MediaPart =
  | { type: 'image' | 'audio'; data: string; mimeType: string }
  | { type: 'resource'; uri: string; mimeType?: string; data: string };

/** A part as a model gets it. Binary data is base64. */
export type MessagePart =
  | MediaPart
  | { type: 'text'; text: string }
  | { type: 'image'; url: string }
  | { type: 'resource'; uri: string; mimeType?: string; text: string };

/** A result's images, audio and files. Its text is always its `content`. */
export function mediaOf(result: ToolResult): MediaPart[] {
  if (!result.success || !isToolOutput(result.data)) return [];
  return partsOfContent(result.data, result.content).filter(
    (part): part is MediaPart => 'data' in part,
  );
}

/** How many bytes the binary parts hold. */
export function mediaBytes(parts: readonly MessagePart[]): number {
  return parts.reduce(
    (sum, part) => sum + ('data' in part ? Buffer.byteLength(part.data, 'base64') : 0),
    0,
  );
}
