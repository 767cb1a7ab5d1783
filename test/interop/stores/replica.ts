import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import type { Agent, Scope, ToolManager, ToolResult } from 'decotool';
import { onTestFinished } from 'vitest';
import type { ShopSettings } from './shop.js';

type Methods = ToolManager & {
  open(): void;
  /** Stops the next tool between its effect and its commit, and answers once it is there. */
  held(): void;
  proceed(): void;
  /** The messages that reached `onError`. */
  errors(): string[];
  closeStore(): void;
  /** These two need `orders.waits`. */
  say(message: string, scope: Scope): void;
  history: Agent['history'];
};
type Method<Name extends keyof Methods> = Extract<Methods[Name], (...args: never[]) => unknown>;
type Answer = { id: number; value?: unknown; error?: string };

export class ReplicaDied extends Error {}

/** A ToolManager in a process of its own, which ends with the test. */
export class Replica {
  readonly #process: ChildProcess;
  readonly #exited: Promise<unknown>;
  readonly #waiting = new Map<number, (answer: Answer | undefined) => void>();
  #requests = 0;

  private constructor(settings: ShopSettings) {
    const script = new URL('fixtures/replica.js', import.meta.url);
    this.#process = fork(script, [JSON.stringify(settings)], {
      serialization: 'advanced',
      execArgv: [],
    });
    this.#exited = once(this.#process, 'exit');
    this.#process.on('message', (answer: Answer) => this.#waiting.get(answer.id)?.(answer));
    this.#process.on('exit', () => this.#waiting.forEach((settle) => settle(undefined)));
    onTestFinished(() => this.kill());
  }

  static async start(settings: ShopSettings): Promise<Replica> {
    return (await Replica.startTogether(1, settings))[0]!;
  }

  /** They all open the store at the same moment. */
  static async startTogether(count: number, settings: ShopSettings): Promise<Replica[]> {
    const replicas = Array.from({ length: count }, () => new Replica(settings));
    await Promise.all(replicas.map((replica) => replica.#answer(0)));
    await Promise.all(replicas.map((replica) => replica.ask('open')));
    return replicas;
  }

  ask<Name extends keyof Methods>(
    method: Name,
    ...args: Parameters<Method<Name>>
  ): Promise<Awaited<ReturnType<Method<Name>>>> {
    const id = ++this.#requests;
    const answer = this.#answer(id);
    this.#process.send(
      { id, method, args },
      (error) => error && this.#waiting.get(id)?.(undefined),
    );
    return answer as never;
  }

  call(tool: string, args: Record<string, unknown> = {}, scope: Scope = {}): Promise<ToolResult> {
    return this.ask('call', tool, args, scope);
  }

  /** The state of the `count` tool. */
  async counted(scope?: Scope): Promise<{ count: number; labels: string[] }> {
    const result = await this.call('count', {}, scope);
    if (!result.success) throw new Error(result.content);
    return result.data as never;
  }

  signal(name: 'SIGSTOP' | 'SIGCONT'): void {
    this.#process.kill(name);
  }

  async kill(): Promise<void> {
    this.#process.kill('SIGKILL');
    await this.#exited;
  }

  #answer(id: number): Promise<unknown> {
    return new Promise((resolve, reject) => {
      this.#waiting.set(id, (answer) => {
        this.#waiting.delete(id);
        if (!answer) reject(new ReplicaDied('The replica has died.'));
        else if (answer.error) reject(new Error(answer.error));
        else resolve(answer.value);
      });
    });
  }
}

export function codeOf(result: ToolResult): string {
  return result.success ? 'OK' : result.error.code;
}
