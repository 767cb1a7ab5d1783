// One script in a QuickJS of its own: a fresh WebAssembly instance, which nothing outlives.
import { createHash } from 'node:crypto';
import type * as Package from 'quickjs-wasi';
import type { JSValueHandle, QuickJS, QuickJSOptions, WasiOptions } from 'quickjs-wasi';
import type { Call, Delivery, Engine, Failure, Report, Start, Turn } from '../messages.js';
import { exceeded, overTime } from '../messages.js';
import { explain, FILE, lineIn, located, overLimit, type Limit } from './explain.js';
import { forgive } from './forgive.js';
import { guest, type Way } from './guest.js';

type Restore = (options: Partial<QuickJSOptions>) => Promise<QuickJS>;

const MOST_LOG_LINES = 10_000;
/** The host's code recurses into a result. */
const DEEPEST = 200;

/** Returns a function that makes machines. Each starts as a copy of one that has run only guest.ts. */
export async function loadMachines(
  engine: Engine,
): Promise<(memoryLimit: number) => Promise<Machine>> {
  const { QuickJS, MAX_STACK_SIZE } = (await import(engine.url)) as typeof Package;
  const wasm = await Reflect.get(globalThis, 'WebAssembly').compile(engine.wasm);
  const base = { wasm, maxStackSize: MAX_STACK_SIZE, timezoneOffset: 0 };
  const first = await QuickJS.create({ ...base, wasi: clock(() => 0) });
  const host = first.newFunction('host', () => first.undefined);
  const setUp = first.evalCode(`(${String(guest)})`, 'guest');
  const api = first.exportHandle(first.callFunction(setUp, first.undefined, host));
  const snapshot = first.snapshot();
  // The parser's first run is slow, and that is no script's time.
  forgive('const a = await tools.b({ c: 1 }); a', () => true);
  return (memoryLimit) =>
    new Machine().open(api, (options) =>
      QuickJS.restore(snapshot, { ...base, ...options, memoryLimit }),
    );
}

function clock(now: () => number): WasiOptions {
  return (memory) => ({
    clock_time_get(_id: number, _precision: bigint, at: number) {
      new DataView(memory.buffer).setBigUint64(at, BigInt(now()) * 1_000_000n, true);
      return 0;
    },
    // The host's standard output may carry a protocol.
    fd_write: () => 8,
  });
}

export class Machine {
  #vm!: QuickJS;
  #start!: Start;
  #guest!: Record<'start' | 'deliver' | 'check', JSValueHandle>;
  readonly #tools: string[] = [];
  readonly #logs: string[] = [];
  /** The rejected promises that nothing has caught yet, each with its error. */
  readonly #unheard = new Map<number, JSValueHandle[]>();
  #calls: Call[] = [];
  #outputBytes = 0;
  #argumentBytes = 0;
  #deadline = Infinity;
  #end: Report['end'];

  async open(token: number, restore: Restore): Promise<this> {
    const vm = (this.#vm = await restore({
      wasi: clock(() => this.#start?.now ?? 0),
      interruptHandler: () => !!this.#end || performance.now() > this.#deadline,
      onUnhandledRejection: (promise, error, isHandled) => {
        for (const kept of this.#unheard.get(promise.identity) ?? []) kept.dispose();
        if (isHandled) this.#unheard.delete(promise.identity);
        else this.#unheard.set(promise.identity, [error.dup(), promise.dup()]);
      },
    }));
    vm.registerHostCallback('host', (...args) => {
      const [name, text = '', ...more] = args.map(String);
      if (!this.#end) this.#host[name as Way](text, ...(more as [string, string]));
      return this.#end ? vm.true : vm.undefined;
    });
    const api = vm.importHandle(token);
    const [start, deliver, check] = ['start', 'deliver', 'check'].map((name) => api.getProp(name));
    this.#guest = { start: start!, deliver: deliver!, check: check! };
    return this;
  }

  run({ start, deliveries, budgetMs }: Turn): Report {
    const began = performance.now();
    const { limits } = (this.#start ??= start!);
    this.#deadline = began + budgetMs;
    this.#calls = [];
    try {
      if (start) this.#begin(start);
      for (const delivery of deliveries) if (!this.#end) this.#deliver(delivery);
    } catch (error) {
      const { name, message, stack, loc } = error as Error & { loc?: { line: number } };
      // The parser's messages end with a position.
      const text = `${name}: ${loc ? message.replace(/ \(\d+:\d+\)$/, '') : message}`;
      this.#failed(text, loc?.line ?? lineIn(stack));
    }
    const spentMs = performance.now() - began;
    if (spentMs > budgetMs) this.#stop(overTime(limits));
    return { calls: this.#calls, spentMs, end: this.#end };
  }

  #begin({ code, seed }: Start): void {
    const vm = this.#vm;
    const body = forgive(code, (text) => vm.evalCode(`(async function () {${text}\n})`, FILE));
    const hash = createHash('sha256').update(seed).digest();
    const words = [0, 4, 8, 12].map((at) => vm.newNumber(hash.readInt32LE(at)));
    this.#enter(this.#guest.start, body, ...words);
  }

  #deliver([call, isSuccess, json]: Delivery): void {
    const vm = this.#vm;
    const { resultBytes } = this.#start.limits;
    if (Buffer.byteLength(json) > resultBytes) {
      // The script can't catch this, since it would take the call for one that had failed.
      const message = `${this.#tools[call]} returned more than ${resultBytes} bytes (\`resultBytes\`).`;
      return this.#stop(exceeded(message, 'Ask that tool for less at a time.'));
    }
    const status = isSuccess ? vm.true : vm.false;
    this.#enter(this.#guest.deliver, vm.newNumber(call), status, vm.newString(json));
  }

  /** The script goes as far as it can after each result, so that only their order matters. */
  #enter(entry: JSValueHandle, ...args: JSValueHandle[]): void {
    const vm = this.#vm;
    vm.callFunction(entry, vm.undefined, ...args).dispose();
    for (const arg of args) arg.dispose();
    vm.executePendingJobs();
    const [unheard = []] = this.#unheard.values();
    vm.callFunction(this.#guest.check, vm.undefined, ...unheard.slice(0, 1)).dispose();
  }

  readonly #host: Record<Way, (first: string, second: string, third: string) => void> = {
    call: (tool, json) => {
      const name = tool.slice(0, 200);
      const { calls, memoryBytes } = this.#start.limits;
      this.#limit('calls', this.#tools.length + 1, calls);
      // The host holds every call's arguments.
      this.#limit('memoryBytes', (this.#argumentBytes += json.length), memoryBytes);
      if (!this.#end) this.#calls.push([this.#tools.push(name) - 1, name, json]);
    },
    log: (line) => {
      this.#countOutput(line);
      this.#limit('logLines', this.#logs.push(line), MOST_LOG_LINES);
    },
    succeed: (json) => {
      this.#countOutput(json);
      this.#limit('depth', depthOf(JSON.parse(json)), DEEPEST);
      this.#end ??= { json, logs: this.#logs };
    },
    fail: (text, stack, advice) => this.#failed(text, lineIn(stack), advice),
  };

  #countOutput(text: string): void {
    this.#outputBytes += Buffer.byteLength(text);
    this.#limit('resultBytes', this.#outputBytes, this.#start.limits.resultBytes);
  }

  #limit(name: Limit, amount: number, most: number): void {
    if (amount > most) this.#stop(overLimit(name, most));
  }

  #failed(text: string, line: number | undefined, advice?: string): void {
    const { limits } = this.#start;
    if (performance.now() > this.#deadline) this.#stop(overTime(limits), line);
    else if (/(^|JSON: )InternalError: (out of memory|string too long)/.test(text))
      this.#stop(overLimit('memoryBytes', limits.memoryBytes), line);
    else this.#stop(explain(text, advice), line);
  }

  #stop(failure: Failure, line?: number): void {
    this.#end ??= located(failure, line, this.#logs);
  }
}

function depthOf(value: unknown, above = 0): number {
  if (typeof value !== 'object' || above > DEEPEST) return above;
  return Object.values(value ?? {}).reduce(
    (most: number, one) => Math.max(most, depthOf(one, above + 1)),
    above,
  );
}
