// Some servers leave a model's reasoning at the start of its text, between <think> and </think>.
const OPEN = '<think>';
const CLOSE = '</think>';

interface Spoken {
  text: string;
  toolCalls?: readonly unknown[] | undefined;
  native?: unknown;
}

export function opensWithThinking(text: string): boolean {
  return text.trimStart().startsWith(OPEN);
}

/**
 * Gets a reply with `ask`, and keeps its leading reasoning from `onText` and from its `text`.
 * Beside calls, `native` stays, since the model may need the reasoning that led to them.
 */
export async function withoutThinking<Reply extends Spoken>(
  onText: (text: string) => void,
  ask: (onText: (text: string) => void) => Promise<Reply>,
): Promise<Reply> {
  const streamed = new AnswerFilter();
  const show = (text: string): unknown => text && onText(text);
  const reply = await ask((piece) => show(streamed.add(piece)));
  show(streamed.end());
  if (!opensWithThinking(reply.text)) return reply;
  const whole = new AnswerFilter();
  const text = whole.add(reply.text) + whole.end();
  return { ...reply, text, native: reply.toolCalls?.length ? reply.native : undefined };
}

/** Passes on the answer in a text that comes in pieces, which may be cut anywhere. */
class AnswerFilter {
  #place: 'start' | 'inside' | 'after' | 'answer' = 'start';
  /** What may yet turn out to be a tag. */
  #held = '';

  add(piece: string): string {
    let text = this.#held + piece;
    this.#held = '';
    while (this.#place !== 'answer') {
      if (this.#place === 'inside') {
        const end = text.indexOf(CLOSE);
        if (end < 0) return this.#hold(text.slice(1 - CLOSE.length));
        text = text.slice(end + CLOSE.length);
        this.#place = 'after';
      }
      const words = text.trimStart();
      if (this.#place === 'after') text = words;
      if (words.startsWith(OPEN)) {
        text = words.slice(OPEN.length);
        this.#place = 'inside';
      } else if (OPEN.startsWith(words)) return this.#hold(text);
      else this.#place = 'answer';
    }
    return text;
  }

  /** Reasoning that was never closed is still reasoning. */
  end(): string {
    return this.#place === 'inside' ? '' : this.#held;
  }

  #hold(text: string): '' {
    this.#held = text;
    return '';
  }
}
