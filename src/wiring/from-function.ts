import { ConfigError } from '../core/errors.js';
import type { SharedPolicy } from '../core/policy.js';
import { functionSignatureOf } from '../core/signature.js';
import type { ToolSpec } from '../core/tool.js';
import { bindParameters } from './bind-parameters.js';
import { checkDescription, checkName, checkNotGenerator } from './tool-checks.js';

export type ToolFunction = (...args: never[]) => unknown;

/** A function that is a tool under the name that its file exports it by. */
export class ExportedFunction {
  readonly name: string;
  readonly run: ToolFunction;

  constructor(name: string, run: ToolFunction) {
    this.name = name;
    this.run = run;
  }
}

export function fromFunction(
  run: ToolFunction,
  defaults: SharedPolicy,
  exportedAs?: string,
): ToolSpec {
  const signature = functionSignatureOf(run);
  const name = exportedAs ?? signature?.name ?? run.name;
  if (!signature) {
    throw new ConfigError(
      `The signature and doc comment of the function ${name || '(anonymous)'} can't be seen at run time. ` +
        'Declare it at the top level of a file that is loaded with addFileTools, `node --import decotool/register`, ' +
        'decotool/vite, decotool/unplugin, decotool/jest or `decotool build`, or use defineTool({ name, description, parameters, run }).',
    );
  }
  const { file, line, definitions } = signature;
  const where = `${name} (${file}:${line})`;
  const description = checkDescription(
    signature.description,
    where,
    'Add a /** doc comment */, or leave the function out with `exclude`.',
  );
  checkNotGenerator(run, where);
  const { parameters, getters } = bindParameters(
    {
      where,
      isMethod: false,
      arity: run.length,
      records: [],
      reflected: [],
      source: signature,
      definitions,
    },
    defaults.whitelist ?? false,
  );
  if (name === 'default' || !name)
    throw new ConfigError(`${where}: the function has no name to call it by. Give it one.`);
  return {
    name: checkName(name, where),
    description,
    toolset: undefined,
    origin: name,
    location: { file, line },
    parameters,
    policy: {},
    state: undefined,
    usesContext: false,
    run: (args) => run(...(getters.map((get) => get(args, undefined, undefined)) as never[])),
  };
}
