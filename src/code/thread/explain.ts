// What the model is told of a script that failed: where, why, and what to change.
import { clip } from '../../core/text.js';
import { exceeded, type Failure } from '../messages.js';

export const FILE = 'script';

const ADVICE: [RegExp, string][] = [
  [
    /^The script ended without awaiting/,
    'Await every call. In place of forEach(async …), write for…of or await Promise.all(items.map(…)).',
  ],
  [/^The script waits for/, 'Await only the calls of tools. A script has no timers.'],
  [/^What the script returned/, 'Return plain data, with no promises and no circular references.'],
  [
    /^SyntaxError: .*can't import|\b(require|process|module) is not defined|could not load module/,
    'A script has no modules. Use only `tools` and plain JavaScript.',
  ],
  [/\bset(Timeout|Interval|Immediate) is not defined/, 'A script has no timers. Remove the wait.'],
  [/\b(fetch|XMLHttpRequest) is not defined/, 'A script has no network. Use a tool.'],
  [
    /^ReferenceError: .* is not defined/,
    'Declare that name, or do without it. Only plain JavaScript is there, and a tool is called as `await tools.name(args)`.',
  ],
  [/call stack size|stack overflow/i, 'The recursion is too deep. Use a loop.'],
  [/^SyntaxError/, 'Correct that line. The script is the body of an async function.'],
  [/^TypeError/, 'Check that each call is awaited, and return one result first to see its shape.'],
];

const LIMITS = {
  calls: ['made more than # calls (`calls`)', 'Split the work among several scripts.'],
  memoryBytes: ['needed more than # bytes of memory (`memoryBytes`)', 'Hold less data at once.'],
  resultBytes: ['returned or logged more than # bytes (`resultBytes`)', 'Return and log less.'],
  logLines: ['logged more than # lines', 'Log only what you need to read.'],
  depth: ['returned a value that is nested more than # deep', 'Use a flatter value.'],
} as const;

export type Limit = keyof typeof LIMITS;

export function overLimit(name: Limit, most: number): Failure {
  const [what, suggestion] = LIMITS[name];
  return exceeded(`The script ${what.replace('#', String(most))}.`, suggestion);
}

/** `advice` is given for a failed call, and is its tool's. */
export function explain(text: string, advice: string | undefined): Failure {
  const message = clip(text, 1000);
  const suggestion =
    advice === undefined
      ? (ADVICE.find(([pattern]) => pattern.test(message))?.[1] ??
        'Correct it, or catch the error.')
      : `${clip(advice, 500)} To go on after a failed call, catch its error.`.trim();
  return { code: 'SCRIPT_ERROR', message, suggestion };
}

export function lineIn(stack: string | undefined): number | undefined {
  const line = new RegExp(`[( ]${FILE}:(\\d+)`).exec(stack ?? '')?.[1];
  return line === undefined ? undefined : Number(line);
}

/** Adds the line, and the end of the log. */
export function located(failure: Failure, line: number | undefined, logs: string[]): Failure {
  const last = logs.slice(-5).map((logged) => clip(logged, 100));
  return {
    code: failure.code,
    message: line ? `Line ${line}: ${failure.message}` : failure.message,
    suggestion:
      failure.suggestion + (last.length > 0 ? ` It last logged: ${JSON.stringify(last)}` : ''),
  };
}
