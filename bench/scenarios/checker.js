// Loads one toolset in a new process: with a type of its own, or with Stripe's, cold or cached.
import assert from 'node:assert/strict';
import { rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { ToolManager } from 'decotool';

const [toolset, cache] = process.argv.slice(2);
if (cache === 'cold') rmSync('node_modules/.cache/decotool', { recursive: true, force: true });

// The checker has a process of its own, so this is the time on the clock.
const start = performance.now();
const tools = await ToolManager.create({ toolsets: [`contenders/${toolset}.ts`] });
const ms = performance.now() - start;

assert.ok(tools.listTools()[0].function.parameters.properties.email);
const loaded = Object.keys(createRequire(import.meta.url).cache);
console.log(
  JSON.stringify({ ms, started: loaded.some((file) => /[\\/]typescript[\\/]dist/.test(file)) }),
);
