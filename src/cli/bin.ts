#!/usr/bin/env node
import { flushOutput, setUpOutput } from './output.js';
import { runProgram } from './program.js';

setUpOutput();
await runProgram(process.argv.slice(2));
await flushOutput();
// A timed-out tool, or a pool that nobody closed, may still be holding the event loop open.
process.exit();
