// What a server has refused and a request can do without. It is left out of later requests.
import { digest } from '../../core/crypto.js';
import type { Json } from '../../core/types.js';
import type { ModelMessage, ModelTool } from '../../index.js';
import { kindOf } from './failures.js';
import { withoutPatterns } from './patterns.js';
import type { ReportedFailure } from './reported-failure.js';
import { itemText } from './responses-reply.js';
import { fieldsOf, listOf, nativeFor, type Fields, type Target } from './wire.js';

const REMEMBERED_REPLIES = 10_000;
/** How providers say that reasoning came from another key, or has expired. */
const STALE_REASONING =
  /invalid_encrypted_content|encrypted content .{0,200}could not be|item with id .rs_\w+. not found|(invalid|corrupted) .{0,10}signature|signature is (not |in)valid/i;
const BAD_PATTERN = /schema conversion failed|pattern must|\bregex\b/i;
/** These stand among the refused fields. No real field's name that an error gives has a space. */
const [ODD_PATTERNS, ALL_PATTERNS] = ['odd patterns', 'all patterns'];
/** Without these, an item of the Responses API means nothing. */
const ESSENTIAL = ['type', 'id', 'role', 'content', 'call_id', 'name', 'arguments', 'summary'];

/** Fields by their name, and reasoning by the digest of the reply that holds it. */
export class Omissions {
  /** Groq streams `channel` for some models, and is known to refuse it. */
  #fields: ReadonlySet<string> = new Set(['channel']);
  #stale: ReadonlySet<string> = new Set();

  /** These and more, if the failure blames something that the request needn't hold. */
  after(
    failure: ReportedFailure,
    messages: readonly ModelMessage[],
    target: Target,
  ): Omissions | undefined {
    if (kindOf(failure) !== 'refused' || failure.status === 401 || failure.status === 403)
      return undefined;
    const told = `${failure.codes} ${failure.param} ${failure.message}`;
    const natives = messages.flatMap((message) => {
      const native = message.role === 'assistant' && nativeFor(target, message.native);
      return native && !this.#isStale(native) ? [native] : [];
    });
    if (STALE_REASONING.test(told)) {
      return natives.length > 0 ? this.#with([], natives.map(keyOf)) : undefined;
    }
    if (BAD_PATTERN.test(told) && !this.#fields.has(ALL_PATTERNS)) {
      return this.#with([this.#fields.has(ODD_PATTERNS) ? ALL_PATTERNS : ODD_PATTERNS], []);
    }
    const words = new Set(told.split(/\W+/));
    const blamed = natives.flatMap(optionalFields).filter((field) => words.has(field));
    if (words.has('stream_options')) blamed.push('stream_options');
    if (failure.param === 'include') blamed.push('include');
    return blamed.some((field) => !this.#fields.has(field)) ? this.#with(blamed, []) : undefined;
  }

  /** These and another's, for requests that ran side by side. */
  and(other: Omissions): Omissions {
    return other === this ? this : this.#with(other.#fields, other.#stale);
  }

  /** An object without the fields that were refused. */
  from(fields: Fields): Fields {
    return Object.fromEntries(Object.entries(fields).filter(([key]) => !this.#fields.has(key)));
  }

  /** A tool without the patterns that were refused. */
  toolOf(tool: ModelTool): ModelTool {
    if (!this.#fields.has(ODD_PATTERNS)) return tool;
    const parameters = withoutPatterns(
      tool.schema ?? tool.parameters,
      !this.#fields.has(ALL_PATTERNS),
    );
    return { name: tool.name, description: tool.description, parameters };
  }

  /** What a message keeps for the target, less what was refused. */
  nativeOf(target: Target, kept: Json | undefined): Fields | undefined {
    const native = nativeFor(target, kept);
    if (!native) return undefined;
    const items = listOf(native.items).map((item) => this.from(item));
    if (this.#isStale(native)) return { items: items.flatMap(withoutReasoning) };
    const calls = listOf(native.calls).map((call) => ({
      ...this.from(call),
      function: this.from(fieldsOf(call.function)),
    }));
    return { message: this.from(fieldsOf(native.message)), calls, items };
  }

  #isStale(native: Fields): boolean {
    return this.#stale.size > 0 && this.#stale.has(keyOf(native));
  }

  #with(fields: Iterable<string>, stale: Iterable<string>): Omissions {
    const next = new Omissions();
    next.#fields = new Set([...this.#fields, ...fields]);
    next.#stale = new Set([...[...this.#stale].slice(-REMEMBERED_REPLIES), ...stale]);
    return next;
  }
}

function keyOf(native: Fields): string {
  return digest(JSON.stringify(native));
}

function optionalFields({ message, calls, items }: Fields): string[] {
  const holders = [
    fieldsOf(message),
    ...listOf(calls).flatMap((call) => [call, fieldsOf(call.function)]),
    ...listOf(items),
  ];
  return holders
    .flatMap(Object.keys)
    .filter((key) => key !== 'function' && !ESSENTIAL.includes(key));
}

/** An item that has an id is refused without the reasoning that came before it. */
function withoutReasoning(item: Fields): Fields[] {
  const { type, phase } = item;
  if (type === 'function_call') return [{ type }];
  if (type !== 'message') return [];
  return [{ role: 'assistant', content: itemText(item), ...(phase ? { phase } : {}) }];
}
