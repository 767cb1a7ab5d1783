import { execFile, execFileSync } from 'node:child_process';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import pg from 'pg';
import { freePort } from './free-port.js';

const DEBIAN_FOLDER = '/usr/lib/postgresql';

/** A PostgreSQL server of the tests' own, on loopback, in a temporary folder. */
export class PostgresServer {
  readonly #folder = mkdtempSync(join(tmpdir(), 'decotool-postgres-'));
  readonly user = serverUser();
  #port = 0;
  #databases = 0;

  static async start(): Promise<PostgresServer> {
    const server = new PostgresServer();
    server.#port = await freePort();
    if (server.user) chownSync(server.#folder, server.user.uid, server.user.gid);
    await server.#run(
      'initdb',
      '--username=test',
      '--auth=trust',
      '--encoding=UTF8',
      '--locale=C',
      '--no-sync',
    );
    await server.boot();
    return server;
  }

  async boot(): Promise<void> {
    const settings = `-p ${this.#port} -h 127.0.0.1 -k ${this.#folder}`;
    await this.#run(
      'pg_ctl',
      'start',
      '--wait',
      '--log',
      join(this.#folder, 'log'),
      '-o',
      settings,
    );
  }

  /** `immediate` is a crash: nothing is flushed, and the next boot recovers from the log. */
  async halt(mode: 'fast' | 'immediate'): Promise<void> {
    await this.#run('pg_ctl', 'stop', '--wait', '--mode', mode);
  }

  async stop(): Promise<void> {
    if (existsSync(join(this.#folder, 'data/postmaster.pid'))) await this.halt('immediate');
    rmSync(this.#folder, { recursive: true, force: true });
  }

  url(database: string, user = 'test'): string {
    return `postgres://${user}@127.0.0.1:${this.#port}/${database}`;
  }

  /** Makes an empty database, and gives its URL. */
  async createDatabase(options = ''): Promise<string> {
    const name = `test_${++this.#databases}`;
    await query(this.url('postgres'), `CREATE DATABASE ${name} ${options}`);
    return this.url(name);
  }

  async #run(program: string, ...args: string[]): Promise<void> {
    const data = ['--pgdata', join(this.#folder, 'data')];
    await promisify(execFile)(programPath(program), [...args, ...data], {
      cwd: this.#folder,
      ...this.user,
    });
  }
}

export async function query(url: string, text: string): Promise<Record<string, unknown>[]> {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(text)).rows;
  } finally {
    await client.end();
  }
}

export async function dumpDatabase(url: string): Promise<string> {
  return (await promisify(execFile)(programPath('pg_dump'), [url], { maxBuffer: Infinity })).stdout;
}

/** Debian keeps the server's programs off the PATH. */
function programPath(program: string): string {
  const versions = existsSync(DEBIAN_FOLDER) ? readdirSync(DEBIAN_FOLDER) : [];
  const paths = versions.map((version) => join(DEBIAN_FOLDER, version, 'bin', program));
  return paths.findLast((path) => existsSync(path)) ?? program;
}

/** PostgreSQL refuses to run as root. */
function serverUser(): { uid: number; gid: number } | undefined {
  if (process.getuid?.() !== 0) return undefined;
  const idOf = (flag: string): number => Number(execFileSync('id', [flag, 'postgres']));
  return { uid: idOf('-u'), gid: idOf('-g') };
}
