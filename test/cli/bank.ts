import { readFileSync } from 'node:fs';

/** A project with a check, a budget, a `once` tool that can be reconciled, and a scripted model. */
export const BANK = {
  'config/decotool.config.mjs': readFileSync(
    new URL('fixtures/bank.config.mjs', import.meta.url),
    'utf8',
  ),
  'payee.txt': 'Ann',
};
