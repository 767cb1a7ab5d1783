import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import type { Caller, CallView, StatusView, ToolView } from '../../src/inspector/page/protocol.js';

/** A running `decotool dev`, spoken to as its page does. */
export class DevServer {
  stderr = '';
  url!: URL;

  private constructor(readonly child: ChildProcessWithoutNullStreams) {
    child.stderr.on('data', (text) => (this.stderr += text));
  }

  static async of(child: ChildProcessWithoutNullStreams): Promise<DevServer> {
    const server = new DevServer(child);
    server.url = await new Promise((resolve, reject) => {
      child.stdout.on('data', (line) => resolve(new URL(/http:\S+/.exec(String(line))![0])));
      child.on('close', () => reject(new Error(`decotool dev ended: ${server.stderr}`)));
    });
    await server.until(({ loadingMs }) => loadingMs === undefined);
    return server;
  }

  get headers() {
    return { authorization: `Bearer ${this.url.searchParams.get('token')}` };
  }

  async ask<T>(path: string, body?: object): Promise<T> {
    const post = body && { method: 'POST', body: JSON.stringify(body) };
    const response = await fetch(new URL(`/api/${path}`, this.url), {
      headers: this.headers,
      ...post,
    });
    if (!response.ok) throw new Error(await response.text());
    return (await response.json()) as T;
  }

  status(): Promise<StatusView> {
    return this.ask('status');
  }

  async toolNames(): Promise<string[]> {
    return (await this.ask<ToolView[]>('tools')).map(({ name }) => name);
  }

  async until(condition: (status: StatusView) => unknown): Promise<StatusView> {
    for (;;) {
      const status = await this.status();
      if (condition(status)) return status;
      await new Promise((resolve) => setTimeout(resolve, 25));
    }
  }

  /** Makes an edit, and waits for the reload that follows it to succeed. */
  async reloadAfter(edit: () => void): Promise<void> {
    const { generation } = await this.status();
    edit();
    await this.until((status) => status.generation > generation);
  }

  async start(tool: string, args: object = {}, as: Partial<Caller> = {}): Promise<number> {
    const caller = { session: 'default', user: '', tenant: '', roles: [], ...as };
    const body = { tool, arguments: JSON.stringify(args), caller };
    return (await this.ask<{ started: number }>('call', body)).started;
  }

  async finished(id: number): Promise<Required<CallView>> {
    const find = ({ calls }: StatusView) => calls.find((call) => call.id === id && call.outcome);
    return find(await this.until(find)) as Required<CallView>;
  }

  async call(tool: string, args?: object, as?: Partial<Caller>): Promise<Required<CallView>> {
    return this.finished(await this.start(tool, args, as));
  }

  async read(tool: string, args?: object): Promise<string> {
    return (await this.call(tool, args)).outcome.content;
  }
}
