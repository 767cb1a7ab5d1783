import { asSchema, uiMessageChunkSchema, UI_MESSAGE_STREAM_HEADERS, type UIMessageChunk } from 'ai';

/** Proxies close a connection that stays silent while a slow tool runs. */
const KEEP_ALIVE_MS = 15_000;

/** A response that streams chunks. Once the client has gone, they are dropped. */
export class ChunkStream {
  readonly response: Response;
  #controller: ReadableStreamDefaultController<Uint8Array> | undefined;
  readonly #timer = setInterval(() => this.#write(': keepalive'), KEEP_ALIVE_MS).unref();

  /** `useChat` fails on what it doesn't know, so it gets only what the installed `ai` would take. */
  static async open(): Promise<ChunkStream> {
    const knows = async (chunk: UIMessageChunk): Promise<boolean> =>
      (await asSchema(uiMessageChunkSchema).validate?.(chunk))?.success !== false;
    const request = { approvalId: '', toolCallId: '', approvalDescriptor: {} };
    return new ChunkStream(
      await knows({ type: 'reset-step' }),
      await knows({ type: 'tool-approval-request', ...request }),
    );
  }

  private constructor(
    private readonly resets: boolean,
    private readonly describes: boolean,
  ) {
    const body = new ReadableStream<Uint8Array>({
      start: (controller) => void (this.#controller = controller),
      cancel: () => void (this.#controller = undefined),
    });
    this.response = new Response(body, { headers: UI_MESSAGE_STREAM_HEADERS });
  }

  readonly send = (chunk: UIMessageChunk): void => {
    if (chunk.type === 'reset-step' && !this.resets) return;
    const known = this.describes ? chunk : { ...chunk, approvalDescriptor: undefined };
    this.#write(`data: ${JSON.stringify(known)}`);
  };

  end(): void {
    clearInterval(this.#timer);
    this.#write('data: [DONE]');
    this.#controller?.close();
    this.#controller = undefined;
  }

  #write(event: string): void {
    this.#controller?.enqueue(Buffer.from(`${event}\n\n`));
  }
}
