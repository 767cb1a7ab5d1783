// When TypeScript's checker is asked. Code that runs where it was compiled asks at run time, and
// only for a real tool. Shipped code has no checker, so it carries the answers that it may need.
import { fileURLToPath } from 'node:url';
import type { Class } from 'oxc-parser';
import type { CallableShape, ClassSignature, FieldShape, TypeShape } from '../../core/signature.js';
import { ask } from '../checker/ask.js';
import type { Question } from '../checker/question.js';
import { decoratorsOf } from '../signatures/source.js';
import type { Compilation } from './compilation.js';
import { runtimeName } from './runtime.js';

const ASK_FILE = fileURLToPath(new URL('../checker/ask.js', import.meta.url));

/** By a file's edits: the function that gives each definition in it. */
const printed = new WeakMap<object, Map<string, string>>();

/** A field's `check`, as JavaScript. */
export function printCheck(
  compilation: Compilation,
  question: Question,
  print: (value: unknown) => string,
): string {
  if (!checksNow(compilation))
    return `() => ${runtimeName('check')}(${print(ASK_FILE)}, ${print(question)})`;
  const checked = ask(question, (file) => compilation.inputs.read(file));
  const { type, optional, definitions } = checked;
  if (!definitions) return `() => (${print(checked)})`;
  const entries = Object.entries(definitions).map(
    ([name, shape]) => `[${print(name)}]: ${printOnce(compilation, shape, print)}`,
  );
  return `() => ({ type: ${print(type)}, optional: ${optional}, definitions: { ${entries.join(', ')} } })`;
}

/** The tools of one SDK share most of their definitions, so a file has a function for each. */
function printOnce(
  compilation: Compilation,
  shape: TypeShape,
  print: (value: unknown) => string,
): string {
  const text = JSON.stringify(shape);
  // A class may be in reach only where the signature is.
  if (text.includes('"kind":"class"')) return print(shape);
  const names = printed.get(compilation.edits) ?? new Map<string, string>();
  printed.set(compilation.edits, names);
  if (!names.has(text)) {
    const name = `__decotool_shape${names.size}`;
    names.set(text, name);
    compilation.edits.insert(compilation.top, `;function ${name}() { return ${print(shape)}; }`);
  }
  return `${names.get(text)}()`;
}

/** Spares a build the questions about a class that plainly holds neither tools nor arguments. */
export function withLikelyChecks(
  compilation: Compilation,
  node: Class,
  signature: ClassSignature,
  hasTools: boolean,
): ClassSignature {
  if (!checksNow(compilation)) return signature;
  const members = node.body.body;
  const isDecorated = decoratorsOf(node).length > 0;
  const methods = members.filter((member) => 'kind' in member);
  const isService =
    !members.some((member) => !('kind' in member) && decoratorsOf(member).length > 0) &&
    methods.some(({ kind }) => kind === 'method') &&
    (isDecorated || methods.some((each) => each.kind === 'constructor' && each.value.params[0]));
  return {
    ...signature,
    ...(isService && { fields: signature.fields.map(unchecked) }),
    ...(!hasTools && {
      methods: uncheckedMethods(signature.methods),
      staticMethods: uncheckedMethods(signature.staticMethods),
    }),
  };
}

function checksNow({ root, checksNow: isAsked }: Compilation): boolean {
  return isAsked ?? root !== undefined;
}

function unchecked({ check: _check, ...field }: FieldShape): FieldShape {
  return field;
}

function uncheckedMethods(methods: Record<string, CallableShape>): Record<string, CallableShape> {
  const entries = Object.entries(methods).map(([name, { returns: _returns, ...method }]) => [
    name,
    { ...method, parameters: method.parameters.map(unchecked) },
  ]);
  return Object.fromEntries(entries) as Record<string, CallableShape>;
}
