import { createRequire } from 'node:module';
import { clearTimeout, setTimeout } from 'node:timers';
import { tsconfigFilesFor } from '../resolve.js';
import { ownCode } from './answer-cache.js';
import { classicCompiler, type Classic } from './classic-compiler.js';
import type { Compiler, Program } from './compiler.js';
import { areCurrent, stampFiles, type Stamps } from './file-stamps.js';
import { nativeCompiler } from './native-compiler.js';

/** A file that the checker has opened. */
export interface OpenFile {
  compiler: Compiler;
  program: Program;
  /** The files that its answers depend on. */
  stamps: Stamps;
}

interface Session {
  typescript: string;
  compiler: Compiler;
  stamps: Stamps;
  last?: OpenFile & { file: string };
}

// Questions come in bursts, and starting costs far more than answering.
const IDLE_MS = 2000;

let session: Session | undefined;
let idle: NodeJS.Timeout | undefined;

/** The package.json of the TypeScript that a file's project has. */
export function findTypeScript(file: string): string | undefined {
  try {
    return createRequire(file).resolve('typescript/package.json');
  } catch {
    return undefined;
  }
}

export function openFile(file: string, typescript: string): OpenFile {
  if (session && (session.typescript !== typescript || !areCurrent(session.stamps))) closeSession();
  session ??= { typescript, compiler: start(file, typescript), stamps: {} };
  clearTimeout(idle);
  idle = setTimeout(closeSession, IDLE_MS).unref();
  if (session.last?.file === file) return session.last;

  const { compiler } = session;
  const configs = tsconfigFilesFor(file);
  const program = compiler.open(file, configs[0]);
  const stamps = stampFiles(
    file,
    [typescript, ...ownCode(), ...configs, ...program.files],
    session.stamps,
  );
  Object.assign(session.stamps, stamps);
  session.last = { file, compiler, program, stamps };
  return session.last;
}

export function closeSession(): void {
  const { compiler } = session ?? {};
  session = undefined;
  try {
    compiler?.close();
  } catch {
    // Its process has already ended.
  }
}

function start(file: string, typescript: string): Compiler {
  const require = createRequire(file);
  const { version } = require(typescript) as { version: string };
  const [major = 0, minor = 0] = version.split('.').map(Number);
  if (major >= 7) return nativeCompiler(require, version);
  if (major === 6 || (major === 5 && minor >= 4))
    return classicCompiler(require('typescript') as Classic);
  throw new Error(`version ${version} is too old. Run: npm install --save-dev typescript@latest`);
}
