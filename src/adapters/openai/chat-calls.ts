import { asText, isJsonObject } from '../../agent/mend-calls.js';
import { gatherOpaque } from './opaque-fields.js';
import { fieldsOf, textOf, type Fields } from './wire.js';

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
    arguments: asText(inner.arguments),
    extras: Object.keys(innerExtras).length > 0 ? { ...extras, function: innerExtras } : extras,
  };
}

/**
 * Adds a streamed piece to its call, or starts a call with it. Servers leave out or reuse both
 * `index` and `id`, so neither is trusted alone.
 */
export function addPiece(calls: ChatCall[], piece: ChatCall): void {
  const candidates =
    piece.index === undefined ? calls : calls.filter(({ index }) => index === piece.index);
  const call = (piece.id && candidates.findLast(({ id }) => id === piece.id)) || candidates.at(-1);
  if (!call || startsAnother(call, piece)) {
    // A piece with no name of its own follows a piece that only repeated the name.
    calls.push(call && !piece.name ? { ...piece, name: call.name } : piece);
    return;
  }
  call.id ||= piece.id;
  call.name = piece.name.startsWith(call.name) ? piece.name : call.name + piece.name;
  call.arguments = restartsArguments(call, piece)
    ? piece.arguments
    : call.arguments + piece.arguments;
  call.extras = gatherOpaque(call.extras, piece.extras);
}

function startsAnother(call: ChatCall, piece: ChatCall): boolean {
  const renamed = piece.name !== '' && call.name !== '' && piece.name !== call.name;
  if (piece.id && call.id && piece.id !== call.id) {
    // Some servers make up an id for every piece, but a new call never starts mid-argument.
    return (
      renamed ||
      (piece.name !== '' ? !continuesArguments(call, piece) : restartsArguments(call, piece))
    );
  }
  if (renamed) return isWhole(call);
  if (!restartsArguments(call, piece)) return false;
  // The same call sent again in full, or a placeholder's real arguments, must not run twice.
  if (piece.arguments === call.arguments) return piece.index === undefined;
  return call.arguments !== '{}' || (piece.name !== '' && piece.id === '');
}

function continuesArguments(call: ChatCall, piece: ChatCall): boolean {
  return call.arguments !== '' && /^\s*[^\s{]/.test(piece.arguments) && !isWhole(call);
}

function restartsArguments(call: ChatCall, piece: ChatCall): boolean {
  return piece.arguments.trimStart().startsWith('{') && isWhole(call);
}

function isWhole(call: ChatCall): boolean {
  return call.arguments.trimEnd().endsWith('}') && isJsonObject(call.arguments);
}
