// What the model reads about scripts, and about the tools that they can call.
import type { ToolInfo } from '../index.js';
import { docComment, keyFor, SchemaTypes } from '../schema/schema-type.js';
import type { ScriptLimits } from './messages.js';

const signatures = new WeakMap<ToolInfo, { member: string; aliases: string[] }>();

export function instructions({ calls }: ScriptLimits): string {
  return [
    'Run a JavaScript or TypeScript script that calls tools. Use it for many calls, or to filter large results.',
    'Call a tool with `await tools.name(args)`, and `return` what you need to read. You also see what `console.log` prints.',
    `Await every call. Promise.all and Promise.allSettled run calls together. A script may make ${calls} calls.`,
    'A failed call throws an error with `code` and `message`. A call that needs approval pauses the script, which then goes on by itself.',
    'There is no import, fetch, file, timer, Intl or URL. The clock is in UTC, and stands still.',
  ].join('\n');
}

export function describeTools(
  tools: readonly ToolInfo[],
  { hasDeferred }: { hasDeferred: boolean },
): string {
  const written = tools.map(signatureOf);
  return [
    `declare const tools: {\n${written.map(({ member }) => member).join('')}};`,
    ...written.flatMap(({ aliases }) => aliases),
    ...(hasDeferred
      ? ['// A script can call more tools. Find them first, with search_tools.']
      : []),
  ].join('\n');
}

function signatureOf(tool: ToolInfo): { member: string; aliases: string[] } {
  let signature = signatures.get(tool);
  if (!signature) {
    const { name, description, parameters, returns } = tool;
    const types = new SchemaTypes();
    const args = oneLine(types.typeOf(parameters, name, 'json'));
    const data = returns ? oneLine(types.typeOf(returns, name, 'json')) : 'unknown';
    const list = args === '{ [key: string]: never; }' ? '' : `args: ${args}`;
    const member = `${docComment(description, '')}${keyFor(name)}(${list}): Promise<${data}>;\n`;
    signatures.set(tool, (signature = { member, aliases: types.aliases.map(oneLine) }));
  }
  return signature;
}

/** Indentation costs tokens in every request. */
function oneLine(type: string): string {
  return type.replace(/\n *(\* )?/g, ' ');
}
