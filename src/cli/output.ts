import { Console } from 'node:console';
import { syncBuiltinESMExports } from 'node:module';
import { printable } from '../core/text.js';

const writeStdout = process.stdout.write.bind(process.stdout);
let stdoutFailed = false;

/** Sends everything that users' code logs to stderr, and makes a closed pipe harmless. */
export function setUpOutput(): void {
  Object.assign(console, new Console(process.stderr));
  syncBuiltinESMExports();
  process.stderr.on('error', () => {});
  process.stdout.on('error', (error: NodeJS.ErrnoException) => {
    // A reader such as `head` may leave early. The command still has to finish and save.
    if (!stdoutFailed && error.code !== 'EPIPE') {
      writeNote(`error: the output couldn't be written: ${error.message}`);
      process.exitCode ||= 1;
    }
    stdoutFailed = true;
  });
}

/** Diverts direct writes to `process.stdout` too, so that only `writeOut` reaches it. */
export function reserveStdout(): void {
  process.stdout.write = process.stderr.write.bind(process.stderr);
}

/** Writes a result to the real stdout, exactly as given: no newline is added. */
export function writeOut(text: string): void {
  if (!stdoutFailed) writeStdout(text);
}

/** Writes plain data to stdout as JSON. Characters that would steer a terminal are escaped. */
export function writeJson(value: unknown): void {
  writeOut(`${printable(JSON.stringify(value, undefined, 2))}\n`);
}

/** Writes a line for the person at the terminal, to stderr. */
export function writeNote(text: string): void {
  process.stderr.write(`${printable(text)}\n`);
}

/** Waits until slow readers have taken everything, since exiting would cut it off. */
export async function flushOutput(): Promise<void> {
  if (!stdoutFailed) await new Promise((done) => writeStdout('', done));
  // A failed write reports its error a tick after its callback.
  await new Promise((done) => setImmediate(done));
  await new Promise((done) => process.stderr.write('', done));
}
