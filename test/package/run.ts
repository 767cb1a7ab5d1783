import { spawnSync } from 'node:child_process';

/** Runs a program in a folder. `output` is stdout and then stderr, so a failure shows its cause. */
export function run(
  cwd: string,
  program: string,
  ...args: string[]
): { status: number | null; output: string } {
  const { npm_config_local_prefix: _prefix, ...env } = process.env;
  const { status, stdout, stderr } = spawnSync(program, args, { cwd, env, encoding: 'utf8' });
  return { status, output: stdout + stderr };
}
