import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { Command } from 'commander';
import { ConfigError } from '../../core/errors.js';
import { counted } from '../../core/text.js';
import { addConfigOption, notBlank, type ConfigOptions } from '../options.js';
import { writeNote } from '../output.js';
import { readTextFile } from '../text-file.js';

interface TypesOptions extends ConfigOptions {
  out: string;
  check?: boolean;
}

export function typesCommand(): Command {
  const command = new Command('types')
    .description('write the declaration file that types tools.call(name, args)')
    .option('--out <file>', 'where to write it', notBlank, 'decotool-tools.d.ts')
    .option('--check', 'write nothing, and fail if the file is out of date');
  return addConfigOption(command).action(types);
}

async function types(options: TypesOptions): Promise<void> {
  const { withTools } = await import('../project.js');
  const { declarationFile, HEADER } = await import('../types/declaration-file.js');
  const { out, check } = options;
  if (!/\.[cm]?ts$/.test(out))
    throw new ConfigError(`--out ${out}: name a TypeScript file, such as src/decotool-tools.d.ts.`);
  const earlier = existsSync(out) ? await readTextFile(out) : undefined;
  if (earlier?.trim() && !earlier.includes(HEADER))
    throw new ConfigError(
      `${out} wasn't written by \`decotool types\`. Name another file with --out.`,
    );

  await withTools(options, async (manager) => {
    const tools = manager.describeTools();
    const text = await declarationFile(tools, resolve(out));
    if (text === earlier) return writeNote(`${out} is up to date.`);
    if (check) {
      process.exitCode = 1;
      const state = earlier === undefined ? 'missing' : 'out of date';
      return writeNote(`${out} is ${state}. Run this command again without --check.`);
    }
    await mkdir(dirname(out), { recursive: true });
    await writeFile(out, text);
    writeNote(`Wrote the types of ${counted(tools.length, 'tool')} to ${out}.`);
  });
}
