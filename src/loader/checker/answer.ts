import type { CheckedType, TypeShape } from '../../core/signature.js';
import {
  defined,
  optionsOf,
  UNDEFINED,
  unsupported,
  unsupportedIn,
} from '../signatures/shape-algebra.js';
import { shareRepeats } from '../signatures/share-repeats.js';
import { CheckedShapes } from './checked-shapes.js';
import type { Node, Type } from './compiler.js';
import { Origins } from './origins.js';
import type { Question } from './question.js';
import type { OpenFile } from './session.js';
import { findFault, type Parts } from './written-type.js';

const MAX_REFUSED_CHARS = 5000;

/** The type of the parameter or field at a place, or the result of the method there. */
export function answer(
  open: OpenFile,
  question: Question,
): { checked: CheckedType; isFinal: boolean } {
  const { text } = question.unread;
  const declaration = declarationAt(open, question);
  if (!declaration) {
    const type = unsupported(text, 'its file has changed since it was loaded. Start again');
    return { checked: { type, optional: false }, isFinal: false };
  }
  const origins = new Origins();
  const written = declaration.type ?? documentedType(declaration);
  const fault = written && findFault(open, origins, written);
  if (fault) return { checked: { type: fault.shape, optional: false }, isFinal: !fault.isMissing };

  const type = typeOf(open, declaration);
  let { shapes, shape } = readType(open, origins, type);
  if (shapes.named.isExhausted) {
    const reason = 'it is too large, or expands without end. Pick the fields that the tool needs';
    return { checked: { type: unsupported(text, reason), optional: false }, isFinal: true };
  }
  // With nothing written, `any` only means that TypeScript doesn't know either.
  if (!written && type.flags & open.compiler.enums.TypeFlags.Any)
    shape = unsupported(text, 'it has no type. Give it an annotation');
  const optional = optionsOf(shape).includes(UNDEFINED);
  shape = defined(shape);
  if (shape.kind === 'ref') shape = shapes.named.expand(shape.name);
  const expand = (name: string) => shapes.named.expand(name);
  const [unheld] = unsupportedIn(shape, expand);
  // Baked into a build, a large type that can't be used would be dead weight.
  if (unheld && JSON.stringify([shape, shapes.named.stored()]).length > MAX_REFUSED_CHARS)
    return { checked: { type: unheld, optional }, isFinal: true };
  const checked: CheckedType = { type: shape, optional };
  const style = { typeNames: shapes.names, objects: 'ref' } as const;
  Object.assign(checked, shareRepeats([checked], shapes.named, style));
  return { checked, isFinal: true };
}

/**
 * A recursive type's fault shows only after it has been referred to. Reading again with the fault
 * known may leave out what holds it. If that doesn't help, the first reading says best where it is.
 */
function readType(
  open: OpenFile,
  origins: Origins,
  type: Type,
): { shapes: CheckedShapes; shape: TypeShape } {
  const faults = new Map<Type, TypeShape>();
  const read = () => {
    const known = faults.size;
    const shapes = new CheckedShapes(open, origins, faults);
    const shape = shapes.read(type, false);
    const [fault] = unsupportedIn(defined(shape), (name) => shapes.named.expand(name));
    return { shapes, shape, fault, hasLearnt: faults.size > known && !shapes.named.isExhausted };
  };
  const first = read();
  let last = first;
  while (last.fault && last.hasLearnt) last = read();
  return last.fault ? first : last;
}

function typeOf({ compiler, program: { checker } }: OpenFile, declaration: Parts): Type {
  if (declaration.kind !== compiler.enums.SyntaxKind.MethodDeclaration)
    return checker.getTypeAtLocation(declaration.type ?? declaration.name!);
  const result = checker.getReturnTypeOfSignature(checker.getSignatureFromDeclaration(declaration));
  const isPromise = /^Promise(Like)?$/.test(result.getSymbol()?.name ?? '');
  return isPromise ? checker.getTypeArguments(result as never)[0]! : result;
}

/** The type in a `@param` tag. TypeScript 7 has already made it the parameter's own. */
function documentedType({ parent, name }: Parts): Node | undefined {
  type Tag = Parts & { typeExpression?: Parts };
  const holders = [parent, parent.parent.parent?.parent] as (
    | { jsDoc?: { tags?: Tag[] }[] }
    | undefined
  )[];
  return holders
    .flatMap((holder) => holder?.jsDoc ?? [])
    .flatMap(({ tags }) => tags ?? [])
    .find((tag) => tag.typeExpression && tag.name?.getText() === name?.getText())?.typeExpression;
}

/** The loader reads a file with Unix line ends and no byte order mark, so offsets don't carry over. */
function declarationAt(
  { compiler, program: { source } }: OpenFile,
  { line, column }: Question,
): Parts | undefined {
  const { text } = source;
  const ends = [...text.matchAll(/\r*\n|\r/g)].map((end) => end.index + end[0].length);
  const at = ([text.search(/[^\ufeff]/), ...ends][line - 1] ?? Infinity) + column;
  const holds = (node: Node | undefined) => node && node.pos <= at && at < node.end;
  const find = (node: Parts): Parts | undefined => {
    if (!holds(node)) return undefined;
    // The loader's parser starts an optional parameter at its decorator.
    if (node.kind === compiler.enums.SyntaxKind.Parameter && node.getStart() === at) return node;
    return holds(node.name) && node.name!.getStart() === at ? node : node.forEachChild(find);
  };
  return source.forEachChild(find);
}
