import type { Runner } from './workloads.js';

const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 21);
const ROUND_US = 40_000;

export function quantile(values: readonly number[], share: number): number {
  return values.toSorted((a, b) => a - b)[
    Math.min(values.length - 1, Math.floor(values.length * share))
  ]!;
}

export const median = (values: readonly number[]): number => quantile(values, 0.5);

/** The CPU time of some work in microseconds, the garbage collector's threads included. */
export async function cpuTime(work: () => unknown): Promise<number> {
  const before = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(before);
  return user + system;
}

async function timePerCall(runner: Runner, repeats: number): Promise<number> {
  const spent = await cpuTime(async () => {
    for (let count = 0; count < repeats; count++) await runner.run();
    // What a runner put off until the event loop turns is its cost too.
    await new Promise(setImmediate);
  });
  return spent / repeats / (runner.calls ?? 1);
}

/** The median CPU microseconds a call of each runner, with their rounds interleaved after a warm-up. */
export async function interleave(...runners: Runner[]): Promise<number[]> {
  const repeats: number[] = [];
  for (const runner of runners) {
    let count = 1;
    while ((await timePerCall(runner, count)) * count * (runner.calls ?? 1) < 4 * ROUND_US)
      count *= 2;
    repeats.push(Math.ceil(ROUND_US / (await timePerCall(runner, count)) / (runner.calls ?? 1)));
  }
  const samples = runners.map((): number[] => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, runner] of runners.entries())
      samples[index]!.push(await timePerCall(runner, repeats[index]!));
  }
  return samples.map(median);
}

/** Hands a scenario's figures to the process that started it. */
export function publish(figures: unknown): void {
  console.log(JSON.stringify(figures));
}
