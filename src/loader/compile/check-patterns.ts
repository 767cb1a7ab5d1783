import type { Node } from 'oxc-parser';
import { ConfigError, messageOf } from '../../core/errors.js';
import { lineAt } from '../read-text.js';
import type { Source } from '../signatures/source.js';

/** Refuses a bad regular expression. The parser lets it by, and Node's error has no line. */
export function checkPatterns({ file, text }: Source, nodes: Node[]): void {
  for (const node of nodes) {
    if (node.type !== 'Literal' || !('regex' in node)) continue;
    try {
      RegExp(node.regex.pattern, node.regex.flags);
    } catch (cause) {
      throw new ConfigError(`${file}:${lineAt(text, node.start)}: ${messageOf(cause)}`, { cause });
    }
  }
}
