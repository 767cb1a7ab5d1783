import { GrowingJson } from './growing-json.js';
import { gatherOpaque } from './opaque-fields.js';
import { argumentsOf, fieldsOf, textOf, type Fields } from './wire.js';

/** A call of a chat reply, or a piece of one. */
export interface ChatCall {
  index: number | undefined;
  id: string;
  name: string;
  arguments: string;
  /** Fields that only the server understands, such as a thought signature. */
  extras: Fields;
}

export function readChatCall(raw: Fields): ChatCall {
  const inner = fieldsOf(raw.function);
  const extras = gatherOpaque({}, raw, ['index', 'id', 'type', 'function']);
  const innerExtras = gatherOpaque({}, inner, ['name', 'arguments']);
  return {
    index: typeof raw.index === 'number' ? raw.index : undefined,
    id: textOf(raw.id),
    name: textOf(inner.name),
    arguments: argumentsOf(inner.arguments),
    extras: Object.keys(innerExtras).length > 0 ? { ...extras, function: innerExtras } : extras,
  };
}

type Draft = Omit<ChatCall, 'arguments'> & { arguments: GrowingJson };

/** Puts calls together from pieces. Servers leave out or reuse both `index` and `id`, so neither is trusted alone. */
export class ChatCalls {
  readonly #drafts: Draft[] = [];
  /** The latest call of each index, of each id, and of each pair of them. */
  readonly #latest = new Map<string, Draft>();

  all(): ChatCall[] {
    return this.#drafts.map((draft) => ({ ...draft, arguments: draft.arguments.text }));
  }

  start(piece: ChatCall): void {
    const call = { ...piece, arguments: new GrowingJson(piece.arguments) };
    this.#drafts.push(call);
    this.#file(call, '');
    this.#file(call, call.id);
  }

  /** Adds a piece to its call, or starts a call with it. */
  add(piece: ChatCall): void {
    const call =
      this.#latest.get(keyOf(piece.index, piece.id)) ?? this.#latest.get(keyOf(piece.index, ''));
    if (!call || startsAnother(call, piece)) {
      // A piece with no name of its own follows a piece that only repeated the name.
      return this.start(call && !piece.name ? { ...piece, name: call.name } : piece);
    }
    if (!call.id && piece.id) this.#file(call, (call.id = piece.id));
    call.name = piece.name.startsWith(call.name) ? piece.name : call.name + piece.name;
    if (restartsArguments(call, piece)) call.arguments = new GrowingJson();
    call.arguments.add(piece.arguments);
    gatherOpaque(call.extras, piece.extras);
  }

  #file(call: Draft, id: string): void {
    this.#latest.set(keyOf(call.index, id), call).set(keyOf(undefined, id), call);
  }
}

function keyOf(index: number | undefined, id: string): string {
  return `${index}:${id}`;
}

function startsAnother(call: Draft, piece: ChatCall): boolean {
  const renamed = piece.name !== '' && call.name !== '' && piece.name !== call.name;
  if (piece.id && call.id && piece.id !== call.id) {
    // Some servers make up an id for every piece, but a new call never starts mid-argument.
    return (
      renamed ||
      (piece.name !== '' ? !continuesArguments(call, piece) : restartsArguments(call, piece))
    );
  }
  if (renamed) return call.arguments.isWhole;
  if (!restartsArguments(call, piece)) return false;
  // The same call sent again in full, or a placeholder's real arguments, must not run twice.
  if (piece.arguments === call.arguments.text) return piece.index === undefined;
  return call.arguments.text !== '{}' || (piece.name !== '' && piece.id === '');
}

function continuesArguments(call: Draft, piece: ChatCall): boolean {
  return (
    call.arguments.text !== '' && /^\s*[^\s{]/.test(piece.arguments) && !call.arguments.isWhole
  );
}

function restartsArguments(call: Draft, piece: ChatCall): boolean {
  return piece.arguments.trimStart().startsWith('{') && call.arguments.isWhole;
}
