// Hands what the loader's own reader can't read to TypeScript's checker.
import type { Node } from 'oxc-parser';
import type { FieldShape, TypeShape } from '../../core/signature.js';
import { ask } from '../checker/ask.js';
import type { Question } from '../checker/question.js';
import { lineAt } from '../read-text.js';
import { classShape } from './declared-types.js';
import type { Written } from './field.js';
import { isClass, type Project } from './project.js';
import type { Scope } from './scope.js';
import { hasMemberToOmit, isImpossible, type Unsupported, unsupportedIn } from './shape-algebra.js';
import { descendantsOf, pathOf } from './source.js';
import type { ReadsTypes } from './reads-types.js';

const questions = new WeakMap<object, Question>();

/** Gives a field its `check`, if part of its type is unread. */
export function withCheck(reader: ReadsTypes, field: FieldShape, written: Written): FieldShape {
  const { name, source, scope, notes } = written;
  const inferred = source &&
    !('default' in field) && { text: field.name, reason: 'its type comes from its default' };
  const unread = field.type ? unreadIn(field.type, (each) => reader.named.expand(each)) : inferred;
  if (!unread) return field;
  const { file, text } = scope.source;
  const question: Question = {
    file,
    line: lineAt(text, name.start),
    column: name.start - text.lastIndexOf('\n', name.start) - 1,
    unread: { text: unread.text, reason: unread.reason },
    classes: source ? classesNamedIn(reader.project, source, scope) : [],
    ...(notes && { notes }),
  };
  const check = () => ask(question);
  questions.set(check, question);
  return { ...field, check };
}

/** Only the checker leaves members out of unions, so that a decorator's word comes first. */
function unreadIn(type: TypeShape, expand: (name: string) => TypeShape): Unsupported | undefined {
  const parts = unsupportedIn(type, expand);
  const unread = parts.find((part) => !isImpossible(part));
  return unread ?? (parts[0] && hasMemberToOmit(type, expand) ? parts[0] : undefined);
}

/** The question that a `check` asks, if it is one. */
export function questionBehind(check: unknown): Question | undefined {
  return questions.get(check as object);
}

/** The classes that a type names, itself or through the project's other types. */
function classesNamedIn(project: Project, type: Node, outer: Scope): Question['classes'] {
  const classes: Question['classes'] = [];
  const pending = new Map<Node, Scope>([[type, outer]]);
  const seen = new Set<Node>();
  for (const [root, scope] of pending) {
    for (const node of descendantsOf(root)) {
      const path = namedBy(node);
      for (const target of path ? project.lookup(scope, path, 'type') : []) {
        if (target.kind !== 'declared' || seen.has(target.node)) continue;
        seen.add(target.node);
        if (!isClass(target.node)) pending.set(target.node, target.scope);
        else
          classes.push({
            file: target.scope.source.file,
            shape: classShape(target, path!.join('.')),
          });
      }
    }
  }
  return classes;
}

function namedBy(node: Node): string[] | undefined {
  if (node.type === 'TSTypeReference') return pathOf(node.typeName);
  if (node.type === 'TSTypeQuery') return pathOf(node.exprName);
  return node.type === 'TSInterfaceHeritage' ? pathOf(node.expression) : undefined;
}
