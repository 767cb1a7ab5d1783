// What passes between the host and a script's thread. A script's values cross only as JSON text.

/** Bounds on one script. */
export interface ScriptLimits {
  /** The time of the script's own running, without its waits for tools. Default: 10,000. */
  cpuMs: number;
  /** The script's memory. Default: 64 MiB. */
  memoryBytes: number;
  /** How many calls the script may make. Default: 1,000. */
  calls: number;
  /** The size of each call's result, and of what the script returns and logs. Default: 8 MiB. */
  resultBytes: number;
}

/** QuickJS: the URL of its module, and its WebAssembly. */
export interface Engine {
  readonly url: string;
  readonly wasm: Uint8Array;
}

/** With the results of its calls, this decides all that a script does. */
export interface Start {
  readonly code: string;
  readonly now: number;
  readonly seed: string;
  readonly limits: ScriptLimits;
}

/** What a call returned, or how it failed. `call` counts from 0. */
export type Delivery = readonly [call: number, isSuccess: boolean, json: string];

/** Runs a script until it can go no further. */
export interface Turn {
  readonly script: number;
  readonly start: Start | undefined;
  readonly deliveries: readonly Delivery[];
  /** How long the turn may take. */
  readonly budgetMs: number;
}

export interface Failure {
  readonly code: 'SCRIPT_ERROR' | 'LIMIT_EXCEEDED';
  readonly message: string;
  readonly suggestion: string;
}

export type Call = readonly [call: number, tool: string, json: string];

/** What a script did in a turn. */
export interface Report {
  readonly calls: Call[];
  readonly spentMs: number;
  readonly end: { readonly json: string; readonly logs: string[] } | Failure | undefined;
}

export function exceeded(message: string, suggestion: string): Failure {
  return { code: 'LIMIT_EXCEEDED', message, suggestion };
}

export function overTime({ cpuMs }: ScriptLimits): Failure {
  return exceeded(
    `The script ran for more than ${cpuMs} ms (\`cpuMs\`).`,
    "Look for an endless loop or a slow regular expression. The clock stands still, so a script can't wait for a time.",
  );
}
