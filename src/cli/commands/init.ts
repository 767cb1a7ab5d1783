import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { Command } from 'commander';
import { ConfigError, messageOf } from '../../core/errors.js';
import { printable } from '../../core/text.js';
import { notBlank } from '../options.js';
import { writeNote, writeOut } from '../output.js';
import { STARTER_FILES } from '../starter-files.js';

const PEERS = `npm installs the packages that toolsets import. With pnpm or Yarn, add them yourself:
  pnpm add class-validator class-transformer tsyringe`;
const NEXT_STEPS = `  npx decotool list
  npx decotool call add_note '{"text": "Buy milk"}'`;

export function initCommand(): Command {
  return new Command('init')
    .summary('start a project')
    .description('Write a toolset, a configuration and a tsconfig. Nothing is overwritten.')
    .argument('[dir]', 'the folder, which is made if need be', notBlank, '.')
    .addHelpText('after', '\nExamples:\n  decotool init\n  decotool init my-agent')
    .action(init);
}

function init(dir: string): void {
  for (const [name, text] of Object.entries(STARTER_FILES)) {
    const path = join(dir, name);
    // A new .ts file would take over from a configuration that is written in JavaScript.
    const existing = ['.mts', '.js', '.mjs']
      .map((ending) => path.replace(/\.ts$/, ending))
      .find((other) => existsSync(other));
    const created = existing === undefined && create(path, text);
    writeOut(printable(`${created ? 'created' : 'kept   '} ${existing ?? path}\n`));
    if (!created && name === 'tsconfig.json') {
      writeNote('Your tsconfig.json needs experimentalDecorators and emitDecoratorMetadata on.');
    }
  }
  writeNote(`\n${PEERS}`);
  writeNote(`\nNext${resolve(dir) === process.cwd() ? '' : `, in ${dir}`}:\n${NEXT_STEPS}`);
}

/** Writes a new file. Gives false if the name is taken. */
function create(path: string, text: string): boolean {
  try {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, text, { flag: 'wx' });
    return true;
  } catch (cause) {
    const { code, syscall } = cause as NodeJS.ErrnoException;
    if (code === 'EEXIST' && syscall === 'open') return false;
    throw new ConfigError(
      `${path} can't be created (${messageOf(cause)}). Choose another folder.`,
      {
        cause,
      },
    );
  }
}
