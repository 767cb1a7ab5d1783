import { Command } from 'commander';
import { counted, printable } from '../../core/text.js';
import { writeNote, writeOut } from '../output.js';

/** `decotool build`: compiles toolsets for production. */
export function buildCommand(): Command {
  return new Command('build')
    .summary('compile toolsets into plain JavaScript')
    .description(
      'Compile a folder, and the project files that it imports, into plain JavaScript that ' +
        'carries its signatures and doc comments. It needs no compiler at run time. Types are ' +
        'not checked: run tsc for that.',
    )
    .argument('[dir]', 'the folder to compile', 'toolsets')
    .requiredOption('--out <dir>', 'the folder to write to')
    .addHelpText('after', '\nExample:\n  decotool build src --out dist && node dist/app.js')
    .action(async (dir: string, { out }: { out: string }) => {
      const { build } = await import('../../loader/build/build.js');
      const { modules, warnings } = await build(dir, out);
      for (const warning of warnings) writeNote(printable(`Warning: ${warning}`));
      writeOut(`Built ${counted(modules.length, 'file')} into ${printable(out)}.\n`);
    });
}
