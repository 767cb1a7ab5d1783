// What the model is told of a script that failed: where, why, and what to change.
import { clip } from '../../core/text.js';
import type { Failure } from '../messages.js';
import type { Mistake } from './guest.js';

export const FILE = 'script';

const ADVICE: [RegExp, string][] = [
  [
    /^SyntaxError: .*can't import|\b(require|process|module) is not defined|could not load module/,
    'A script has no modules. Use only `tools` and plain JavaScript.',
  ],
  [
    /\b(set(Timeout|Interval|Immediate)) is not defined/,
    'A script has no timers. Remove the wait.',
  ],
  [/\b(fetch|XMLHttpRequest) is not defined/, 'A script has no network. Use a tool.'],
  [
    /^ReferenceError: .* is not defined/,
    'Declare that name, or do without it. Only plain JavaScript is there, and a tool is called as `await tools.name(args)`.',
  ],
  [/call stack size|stack overflow/i, 'The recursion is too deep. Use a loop.'],
  [/^SyntaxError/, 'Correct that line. The script is the body of an async function.'],
  [/^TypeError/, 'Check that each call is awaited, and return one result first to see its shape.'],
];

export function explain(kind: Mistake, given: string, advice = ''): Failure {
  const text = clip(given, 1000);
  const known = ADVICE.find(([pattern]) => pattern.test(text))?.[1];
  const [message, suggestion] = {
    thrown: [text, known ?? 'Correct the script, or catch the error.'],
    call: [text, `${clip(advice, 500)} To go on after a failed call, catch its error.`.trim()],
    unawaited: [
      `The script ended without awaiting ${text}.`,
      'Await every call. In place of forEach(async …), write for…of or await Promise.all(items.map(…)).',
    ],
    result: [
      `What the script returned can't be written as JSON: ${text}.`,
      'Return plain data, with no promises and no circular references.',
    ],
    stuck: [
      'The script waits for a promise that nothing will settle.',
      'Await only the calls of tools. A script has no timers.',
    ],
  }[kind] as [string, string];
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
