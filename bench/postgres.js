import { execFileSync } from 'node:child_process';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const DEBIAN = '/usr/lib/postgresql';
const FREE_PORT =
  "const s = net.createServer().listen(0, '127.0.0.1', () => (console.log(`${s.address().port}`), s.close()))";

/** Runs `work` against a throwaway PostgreSQL server with default settings, on loopback. */
export function withPostgres(work) {
  const bin =
    process.env.POSTGRES_BIN ??
    (existsSync(DEBIAN) ? join(DEBIAN, readdirSync(DEBIAN).at(-1), 'bin') : undefined);
  if (!bin) {
    console.error('Postgres is skipped: set POSTGRES_BIN to the folder that holds initdb.');
    return undefined;
  }
  const folder = mkdtempSync(join(tmpdir(), 'decotool-bench-'));
  // PostgreSQL refuses to run as root.
  const nobody = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;
  if (nobody) chownSync(folder, nobody.uid, nobody.gid);
  const run = (program, ...args) =>
    execFileSync(join(bin, program), ['-D', join(folder, 'data'), ...args], {
      cwd: folder,
      stdio: 'ignore',
      ...nobody,
    });
  const port = execFileSync(process.execPath, ['-e', FREE_PORT], { encoding: 'utf8' }).trim();
  run('initdb', '--username=bench', '--auth=trust', '--encoding=UTF8');
  run('pg_ctl', '-o', `-h 127.0.0.1 -p ${port} -k ${folder}`, '--wait', 'start');
  try {
    return work(`postgres://bench@127.0.0.1:${port}/postgres`);
  } finally {
    run('pg_ctl', '--wait', 'stop');
    rmSync(folder, { recursive: true });
  }
}
