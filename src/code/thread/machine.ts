// One script in a QuickJS of its own: a fresh WebAssembly instance, which nothing outlives.
import { createHash } from 'node:crypto';
import type * as Engine from 'quickjs-wasi';
import type { JSValueHandle, QuickJS } from 'quickjs-wasi';
import type * as Messages from '../messages.js';
import {
  overLimit,
  type Call,
  type Delivery,
  type Failure,
  type Report,
  type Start,
} from '../messages.js';
import { explain, FILE, lineIn, located } from './explain.js';
import { forgive } from './forgive.js';
import { guest, type Host, type Mistake } from './guest.js';

const HOST = ['call', 'log', 'succeed', 'fail'] as const;
const MOST_LOG_LINES = 10_000;
/** The host reads the arguments of one turn in one go. */
const MOST_BYTES_AT_ONCE = 8 * 1024 * 1024;
/** The host's code recurses into values. */
const DEEPEST = 200;

/** Returns a function that makes machines. Each starts as a copy of one that has run only guest.ts. */
export async function loadMachines(
  engine: Messages.Engine,
): Promise<(memoryLimit: number) => Promise<Machine>> {
  const { QuickJS, MAX_STACK_SIZE } = (await import(engine.url)) as typeof Engine;
  const { compile } = Reflect.get(globalThis, 'WebAssembly');
  const base = {
    wasm: await compile(engine.wasm),
    maxStackSize: MAX_STACK_SIZE,
    timezoneOffset: 0,
  };
  const first = await QuickJS.create({ ...base, wasi: clock(() => 0) });
  const host = first.newObject();
  for (const name of HOST)
    host.setProp(
      name,
      first.newFunction(name, () => first.undefined),
    );
  const setUp = first.evalCode(`(${String(guest)})`, 'guest');
  first.global.setProp('guest', first.callFunction(setUp, first.undefined, host));
  const snapshot = first.snapshot();
  return (memoryLimit) =>
    new Machine().open((options) =>
      QuickJS.restore(snapshot, { ...base, ...options, memoryLimit }),
    );
}

function clock(now: () => number): Engine.WasiOptions {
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
  #bytesAtOnce = 0;
  #spentMs = 0;
  #deadline = Infinity;
  #end: Report['end'];

  async open(
    restore: (options: Partial<Engine.QuickJSOptions>) => Promise<QuickJS>,
  ): Promise<this> {
    const vm = (this.#vm = await restore({
      wasi: clock(() => this.#start?.now ?? 0),
      interruptHandler: () => !!this.#end || performance.now() > this.#deadline,
      onUnhandledRejection: (promise, error, isHandled) => {
        for (const kept of this.#unheard.get(promise.identity) ?? []) kept.dispose();
        if (isHandled) this.#unheard.delete(promise.identity);
        else this.#unheard.set(promise.identity, [error.dup(), promise.dup()]);
      },
    }));
    for (const name of HOST)
      vm.registerHostCallback(name, (...args) => {
        if (!this.#end) Reflect.apply(this.#host[name], undefined, args.map(String));
        return this.#end ? vm.true : vm.undefined;
      });
    const api = vm.global.getProp('guest');
    const [start, deliver, check] = ['start', 'deliver', 'check'].map((name) => api.getProp(name));
    this.#guest = { start: start!, deliver: deliver!, check: check! };
    vm.evalCode('delete globalThis.guest');
    return this;
  }

  run(start: Start | undefined, deliveries: readonly Delivery[]): Report {
    const began = performance.now();
    const { limits } = (this.#start ??= start!);
    this.#deadline = began + limits.cpuMs - this.#spentMs;
    this.#calls = [];
    try {
      if (start) this.#begin(start);
      for (const delivery of deliveries) if (!this.#end) this.#deliver(delivery);
    } catch (error) {
      const { name, message, stack, loc } = error as Error & { loc?: { line: number } };
      // The parser's messages end with a position.
      const text = `${name}: ${loc ? message.replace(/ \(\d+:\d+\)$/, '') : message}`;
      this.#failed('thrown', text, loc?.line ?? lineIn(stack));
    }
    this.#spentMs += performance.now() - began;
    if (this.#spentMs > limits.cpuMs) this.#stop(overLimit('cpuMs', limits));
    return { calls: this.#calls, spentMs: this.#spentMs, end: this.#end };
  }

  #begin({ code, seed }: Start): void {
    const vm = this.#vm;
    const compile = (body: string) => vm.evalCode(`(async function () {${body}\n})`, FILE);
    const { asMeant, asWritten } = forgive(code);
    let body: JSValueHandle;
    try {
      body = compile(asMeant);
    } catch {
      body = compile(asWritten);
    }
    const hash = createHash('sha256').update(seed).digest();
    const words = [0, 4, 8, 12].map((at) => vm.newNumber(hash.readInt32LE(at)));
    this.#enter(this.#guest.start, body, ...words);
  }

  #deliver([call, isSuccess, json]: Delivery): void {
    const vm = this.#vm;
    const { resultBytes } = this.#start.limits;
    if (Buffer.byteLength(json) <= resultBytes)
      return this.#enter(
        this.#guest.deliver,
        vm.newNumber(call),
        isSuccess ? vm.true : vm.false,
        vm.newString(json),
      );
    // The script can't catch this, since it would take the call for one that had failed.
    this.#stop({
      code: 'LIMIT_EXCEEDED',
      message: `${this.#tools[call]} returned more than ${resultBytes} bytes (\`resultBytes\`).`,
      suggestion: 'Ask that tool for less at a time.',
    });
  }

  /** The script goes as far as it can after each result, so that only their order matters. */
  #enter(entry: JSValueHandle, ...args: JSValueHandle[]): void {
    const vm = this.#vm;
    this.#bytesAtOnce = 0;
    vm.callFunction(entry, vm.undefined, ...args).dispose();
    for (const arg of args) arg.dispose();
    vm.executePendingJobs();
    const [unheard = []] = this.#unheard.values();
    vm.callFunction(this.#guest.check, vm.undefined, ...unheard.slice(0, 1)).dispose();
  }

  readonly #host: Host = {
    call: (tool, json) => {
      const { limits } = this.#start;
      if (this.#tools.length >= limits.calls) return this.#stop(overLimit('calls', limits));
      // The host holds every call's arguments.
      if ((this.#argumentBytes += json.length) > limits.memoryBytes)
        return this.#stop(overLimit('memoryBytes', limits));
      if ((this.#bytesAtOnce += json.length) > MOST_BYTES_AT_ONCE)
        return this.#stop({
          code: 'LIMIT_EXCEEDED',
          message: `The script sent more than ${MOST_BYTES_AT_ONCE} bytes of arguments at once.`,
          suggestion: 'Make fewer large calls together.',
        });
      const name = tool.slice(0, 200);
      if (this.#isShallow(json)) this.#calls.push([this.#tools.push(name) - 1, name, json]);
    },
    log: (line) => {
      if (this.#fits(line) && this.#logs.push(line) > MOST_LOG_LINES)
        this.#stop({
          ...overLimit('resultBytes', this.#start.limits),
          message: `The script logged more than ${MOST_LOG_LINES} lines.`,
        });
    },
    succeed: (json) => {
      if (this.#fits(json) && this.#isShallow(json)) this.#end = { json, logs: this.#logs };
    },
    fail: (kind, text, stack, advice) => this.#failed(kind, text, lineIn(stack), advice),
  };

  #fits(output: string): boolean {
    const { limits } = this.#start;
    this.#outputBytes += Buffer.byteLength(output);
    if (this.#outputBytes > limits.resultBytes) this.#stop(overLimit('resultBytes', limits));
    return !this.#end;
  }

  #isShallow(json: string): boolean {
    if (depthOf(json) > DEEPEST)
      this.#stop({
        code: 'LIMIT_EXCEEDED',
        message: `The script passed on a value that is nested more than ${DEEPEST} deep.`,
        suggestion: 'Use a flatter value.',
      });
    return !this.#end;
  }

  #failed(kind: Mistake, text: string, line: number | undefined, advice?: string): void {
    const { limits } = this.#start;
    if (performance.now() > this.#deadline) this.#stop(overLimit('cpuMs', limits), line);
    else if (/^InternalError: (out of memory|string too long)/.test(text))
      this.#stop(overLimit('memoryBytes', limits), line);
    else this.#stop(explain(kind, text, advice), line);
  }

  #stop(failure: Failure, line?: number): void {
    this.#end ??= located(failure, line, this.#logs);
  }
}

function depthOf(json: string): number {
  let [depth, deepest, inText] = [0, 0, false];
  for (let at = 0; at < json.length; at++) {
    const char = json[at];
    if (char === '\\') at++;
    else if (char === '"') inText = !inText;
    else if (!inText && (char === '[' || char === '{')) deepest = Math.max(deepest, ++depth);
    else if (!inText && (char === ']' || char === '}')) depth--;
  }
  return deepest;
}
