import { type Node, parseTree } from 'jsonc-parser';
import { ConfigError } from '../core/errors.js';
import { parseJson } from '../loader/parse-json.js';

interface Document {
  readonly text: string;
  readonly source: string;
  readonly firstLine: number;
}

/**
 * A JSON value together with the text that it was written as. Parsing rounds big integers and drops
 * repeated keys, so arguments are handed on as text, for the pipeline to judge.
 */
export class JsonNode {
  private constructor(
    private readonly node: Node,
    private readonly document: Document,
  ) {}

  /** Reads a file's text, or the part of it that starts at `firstLine`. */
  static async read(text: string, source: string, firstLine = 1): Promise<JsonNode> {
    await parseJson(text, source, firstLine);
    try {
      return new JsonNode(parseTree(text)!, { text, source, firstLine });
    } catch (cause) {
      throw new ConfigError(`${source}:${firstLine}: this is nested too deeply.`, { cause });
    }
  }

  /** A string, number, boolean or null. An array or an object has none. */
  get scalar(): unknown {
    return this.node.value;
  }

  get isArray(): boolean {
    return this.node.type === 'array';
  }

  /** Whether it is an array or an object with something in it. */
  get holdsSomething(): boolean {
    return Boolean(this.node.children?.length);
  }

  get text(): string {
    return this.document.text.slice(this.node.offset, this.node.offset + this.node.length);
  }

  /** `file:line` of where it starts. */
  get place(): string {
    const { text, source, firstLine } = this.document;
    return `${source}:${firstLine + text.slice(0, this.node.offset).split('\n').length - 1}`;
  }

  /** An array's items, or nothing for any other value. */
  items(): JsonNode[] {
    return this.isArray ? this.node.children!.map((item) => new JsonNode(item, this.document)) : [];
  }

  /** An object's members in the order written, repeated keys included. */
  members(): [string, JsonNode][] {
    if (this.node.type !== 'object') return [];
    return this.node.children!.map(({ children }) => [
      children![0]!.value as string,
      new JsonNode(children![1]!, this.document),
    ]);
  }
}
