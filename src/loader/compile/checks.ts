// When TypeScript's checker is asked. Code that runs where it was compiled asks at run time, and
// only for a real tool. Shipped code has no checker, so it carries the answers that it may need.
import { fileURLToPath } from 'node:url';
import type { Class } from 'oxc-parser';
import type { CallableShape, ClassSignature, FieldShape } from '../../core/signature.js';
import { ask } from '../checker/ask.js';
import type { Question } from '../checker/question.js';
import { decoratorsOf } from '../signatures/source.js';
import type { Compilation } from './compilation.js';
import { runtimeName } from './runtime.js';

const ASK_FILE = fileURLToPath(new URL('../checker/ask.js', import.meta.url));

/** A field's `check`, as JavaScript. */
export function printCheck(
  compilation: Compilation,
  question: Question,
  print: (value: unknown) => string,
): string {
  if (!checksNow(compilation))
    return `() => ${runtimeName('check')}(${print(ASK_FILE)}, ${print(question)})`;
  return `() => (${print(ask(question, (file) => compilation.inputs.read(file)))})`;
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
