// The entry point of a script's thread. A number frees that script.
import { parentPort, workerData } from 'node:worker_threads';
import type { Engine, Turn } from '../messages.js';
import { loadMachines, type Machine } from './machine.js';

const port = parentPort!;
const machines = new Map<number, Machine>();

void loadMachines(workerData as Engine).then((newMachine) => {
  let spare: { bytes: number; machine: Promise<Machine> } | undefined;

  async function serve(message: Turn | number): Promise<void> {
    if (typeof message === 'number') return void machines.delete(message);
    const { script, start } = message;
    const bytes = start?.limits.memoryBytes;
    if (bytes)
      machines.set(script, await (spare?.bytes === bytes ? spare.machine : newMachine(bytes)));
    const report = machines.get(script)!.run(message);
    if (report.end) machines.delete(script);
    port.postMessage(report);
    // The next script's machine is made while the host is busy with this report.
    if (bytes) spare = { bytes, machine: newMachine(bytes) };
  }

  let served = Promise.resolve();
  port.on('message', (message: Turn | number) => (served = served.then(() => serve(message))));
  port.postMessage('ready');
});
