import type { ToolInfo } from '../../index.js';
import { isProjectFile, isTypeScript } from '../../loader/file-kinds.js';
import { importFile } from '../../loader/load.js';
import { pathBetween } from '../../loader/paths.js';
import { docComment, keyFor, SchemaTypes } from '../../schema/schema-type.js';

export const HEADER = '// Written by `decotool types`. Run it again when the tools change.';

const RESULT =
  'type Result<Run> = Run extends (...args: never) => infer Value\n' +
  '  ? Exclude<Awaited<Value>, ToolError>\n' +
  '  : unknown;';

const STAND_INS =
  '    search_tools: { args: { query: string }; data: unknown };\n' +
  '    call_tool: { args: { name: string; arguments?: object }; data: unknown };\n';

/** The text of the file at `path` that fills `interface Tools`. */
export async function declarationFile(tools: ToolInfo[], path: string): Promise<string> {
  const types = new SchemaTypes();
  const entries: string[] = [];
  for (const tool of tools.toSorted((a, b) => (a.name < b.name ? -1 : 1))) {
    const { name, description, parameters, returns } = tool;
    const args = types.typeOf(parameters, name, 'args');
    const data = returns ? types.typeOf(returns, name, 'data') : await returnType(tool, path);
    entries.push(
      `${docComment(description, '    ')}    ${keyFor(name)}: {\n` +
        `      args: ${args};\n      data: ${data};\n    };\n`,
    );
  }
  if (tools.some(({ policy }) => policy.defer)) entries.push(STAND_INS);
  const sections = [
    `${HEADER}\nimport type { ToolError } from 'decotool';`,
    `declare module 'decotool' {\n  interface Tools {\n${entries.join('')}  }\n}`,
    RESULT,
    ...types.aliases,
  ];
  return `${sections.join('\n\n')}\n`;
}

/** What the tool's own method or function returns, if a TypeScript file exports it. */
async function returnType({ location, origin, toolset }: ToolInfo, path: string): Promise<string> {
  if (!location || !isTypeScript(location.file) || !isProjectFile(location.file)) return 'unknown';
  const [, owner, method] = /^([\p{ID_Continue}$]+)(?:\.([^\s]+))?/u.exec(origin) ?? [];
  const exports = await importFile(location.file).catch(() => ({}));
  const found = Object.entries(exports).find(
    ([name, value]) =>
      typeof value === 'function' && (value.name === owner || (!toolset && name === owner)),
  );
  if (!found) return 'unknown';

  const [name, value] = found as [string, { prototype?: object }];
  const specifier = pathBetween(path, location.file).replace(/\.([cm]?)tsx?$/, '.$1js');
  let run = `typeof import(${JSON.stringify(specifier)})[${JSON.stringify(name)}]`;
  if (method) {
    const isStatic = !(value.prototype && method in value.prototype);
    run += `${isStatic ? '' : '["prototype"]'}[${JSON.stringify(method)}]`;
  }
  return `Result<${run}>`;
}
