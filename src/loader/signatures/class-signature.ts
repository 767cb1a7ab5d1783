import type { Class, Node } from 'oxc-parser';
import {
  SIGNATURE_VERSION,
  type CallableShape,
  type ClassSignature,
} from '../../core/signature.js';
import { lineAt } from '../read-text.js';
import { callableShape, resultOf } from './callable.js';
import { docOf } from './doc-comment.js';
import { classFields } from './members.js';
import type { Project } from './project.js';
import { withCheck } from './questions.js';
import type { Scope } from './scope.js';
import { shareRepeats } from './share-repeats.js';
import { callOf, decoratorsOf, nameOf } from './source.js';
import { TypeReader } from './type-reader.js';

/** `holder` is what the doc comment sits above: the class, or its `export` or `const`. */
export function classSignature(
  project: Project,
  node: Class,
  outer: Scope,
  { name, holder }: { name: string; holder: Node },
): ClassSignature {
  const reader = new TypeReader(project);
  const scope = reader.bind(node, outer);
  const { source } = scope;
  const members = node.body.body.filter((member) => 'kind' in member);

  const methodsOf = (isStatic: boolean): Record<string, CallableShape> => {
    const methods = members.filter((each) => each.kind === 'method' && each.static === isStatic);
    const entries = methods.filter(isDecorated).flatMap((method) => {
      const key =
        nameOf(method.key, method.computed) ?? reader.constants.valueOf(method.key, scope);
      if (typeof key !== 'string') return [];
      const overloads = methods.filter((each) => nameOf(each.key, each.computed) === key);
      const doc = [method, ...overloads].map((each) => docOf(source, each)).find(Boolean);
      const shape = callableShape(reader, method.value, scope, { doc, at: method.key.start });
      const result = mayHaveReturns(method) && resultOf(reader, method, scope);
      return [[key, { ...shape, ...result }] as const];
    });
    return Object.fromEntries(entries);
  };

  const description = docOf(source, holder)?.description;
  const signature: ClassSignature = {
    version: SIGNATURE_VERSION,
    kind: 'class',
    name,
    file: source.file,
    line: lineAt(source.text, (node.id ?? node.body).start),
    abstract: Boolean(node.abstract),
    ...(description && { description }),
    fields: classFields(reader, node, scope, (_, field, written) => ({
      ...withCheck(reader, field, written),
      line: lineAt(source.text, written.name.start),
    })),
    methods: methodsOf(false),
    staticMethods: methodsOf(true),
  };
  const typed = [signature.methods, signature.staticMethods]
    .flatMap((methods) => Object.values(methods))
    .flatMap(({ parameters, returns }) => (returns ? [...parameters, returns] : parameters));
  return { ...signature, ...shareRepeats([...signature.fields, ...typed], reader.named) };
}

/** A result's type is of use only to the `returns` option, and reading it may load other files. */
function mayHaveReturns(method: Node): boolean {
  const mayBeIt = (entry: Node) =>
    entry.type !== 'Property' || (nameOf(entry.key, entry.computed) ?? 'returns') === 'returns';
  return decoratorsOf(method)
    .flatMap((decorator) => callOf(decorator).arguments)
    .some((given) =>
      given.type === 'ObjectExpression'
        ? given.properties.some(mayBeIt)
        : given.type !== 'Literal' && given.type !== 'TemplateLiteral',
    );
}

/** Whether a member, or one of its parameters, has a decorator. */
export function isDecorated(member: Node): boolean {
  const parameters = member.type === 'MethodDefinition' ? member.value.params : [];
  return [member, ...parameters].some((each) => decoratorsOf(each).length > 0);
}
