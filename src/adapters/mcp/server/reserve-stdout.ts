import { Writable } from 'node:stream';

let reserved: Writable | undefined;

/**
 * Sends all later writes on `process.stdout` to stderr, and gives the one way to the real stdout.
 * It is never undone: a tool's timer may print after the server has stopped.
 */
export function reserveStdout(): Writable {
  if (reserved) return reserved;
  const { stdout, stderr } = process;
  const write = stdout.write.bind(stdout);
  stdout.write = (...args: unknown[]): boolean => {
    Reflect.apply(stderr.write.bind(stderr), undefined, args);
    // After `false`, a pipe into stdout would wait for a 'drain' that only stderr emits.
    return true;
  };
  const output = new Writable({
    // Nothing waits in this stream, so flushing stdout flushes everything.
    write(chunk: Buffer, _encoding, done): void {
      write(chunk);
      done();
    },
  });
  // The transport closes on an error. Before or after its time, there is nobody to tell.
  output.on('error', () => {});
  stdout.on('error', (error: Error) => output.destroy(error));
  // A client that closes our stderr has only stopped reading the logs.
  stderr.on('error', () => {});
  return (reserved = output);
}
