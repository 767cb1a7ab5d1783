import { isRecord } from '../../core/types.js';
import { fieldsOf, textOf, type Fields } from './wire.js';

const DEEPEST_WRAPPING = 4;

/** A failure that a server reported: by its status, or in the body of a successful response. */
export class ReportedFailure extends Error {
  /** The response's status, or the one that an error inside a reply gives itself. */
  readonly status: number | undefined;
  /** Its `code` and its `type`, since servers disagree on which of them says what. */
  readonly codes: string;
  /** The field of the request that it blames. */
  readonly param: string;
  /** Absent for an error inside a reply. */
  readonly response: { headers: Headers | undefined } | undefined;

  constructor(body: unknown, response?: { status: number; headers: Headers | undefined }) {
    const layers = unwrap(body);
    super(reasonIn(layers) || 'no reason given');
    const numbers = layers.flatMap(({ code, status_code }) => [Number(code), Number(status_code)]);
    this.status = response?.status ?? numbers.find((number) => number >= 400 && number < 600);
    this.codes = layers.map(({ code, type }) => `${textOf(code)} ${textOf(type)}`).join(' ');
    this.param = textOf(layers.at(-1)?.param);
    this.response = response;
  }
}

/** Throws the error that a payload of a successful response holds, if it holds one. */
export function throwIfFailure(payload: Fields): void {
  const { error, type, object, detail, message } = payload;
  const isReply = (type ?? payload.choices ?? payload.output) !== undefined;
  if (
    error ||
    type === 'error' ||
    object === 'error' ||
    (!isReply && (detail || textOf(message)))
  ) {
    throw new ReportedFailure(payload);
  }
}

/** Servers put the error at the top, under `error` or `detail`, or in a list. Outermost first. */
function unwrap(body: unknown): Fields[] {
  const layers: Fields[] = [];
  let next = body;
  while (next && layers.length < DEEPEST_WRAPPING) {
    if (Array.isArray(next) && next.length === 1) next = next[0];
    if (!isRecord(next)) return [...layers, { message: next }];
    layers.push(next);
    next = next.error || (isRecord(next.detail) && next.detail);
  }
  return layers;
}

function reasonIn(layers: readonly Fields[]): string {
  const said = layers.toReversed().flatMap((layer) => [
    layer.message,
    !isRecord(layer.detail) && layer.detail,
    layer.error_description,
    // A gateway's message says only that its provider failed.
    fieldsOf(layer.metadata).raw,
  ]);
  const reasons = said.filter(Boolean);
  const innermost = layers.at(-1) ?? {};
  if (reasons.length === 0 && Object.keys(innermost).length > 0) reasons.push(innermost);
  const texts = reasons.map((each) =>
    typeof each === 'string' ? each.trim() : JSON.stringify(each),
  );
  return [...new Set(texts)].join(': ');
}
