import type { ToolResult } from '../core/result.js';
import { resultJsonOf } from '../core/serialise.js';
import { printable } from '../core/text.js';
import { writeJson, writeNote, writeOut } from './output.js';
import { table } from './table.js';

/** `content` is what the model would read, and `rows` puts each call's outcome and name before it. */
export type ResultStyle = 'content' | 'rows' | 'json';

/** Prints results, failed ones too. A failure makes the exit code 1. */
export function printResults(results: ToolResult[], style: ResultStyle): void {
  if (style === 'json') writeJson(results.map(asPlainData));
  else if (style === 'rows') writeOut(table(results.map(asRow)));
  else for (const { content } of results) writeOut(`${printable(content)}\n`);

  for (const result of results) {
    if (style !== 'json' && result.repairs?.length) {
      writeNote(`Repaired the call to ${result.name}: ${result.repairs.join('; ')}`);
    }
    if (!result.success) process.exitCode = 1;
  }
}

function asRow({ success, name, content }: ToolResult): string[] {
  return [success ? 'ok' : 'failed', name, content];
}

/** The cause stays out: the exception has gone to stderr, and may hold secrets. */
function asPlainData(result: ToolResult): object {
  if (!result.success) return { ...result, error: { ...result.error, cause: undefined } };
  return { ...result, data: resultJsonOf(result.data) };
}
