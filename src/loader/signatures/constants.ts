import type { Class, Node, TSEnumDeclaration } from 'oxc-parser';
import type { Json } from '../../core/types.js';
import { isClass, type Project } from './project.js';
import type { Scope } from './scope.js';
import { childrenOf, isFrozen, nameOf, pathOf, unwrap } from './source.js';

type Members = Record<string, Json | undefined>;
const MAX_DEPTH = 32;

/** Works out the values of literals, constants and enums without running any code. */
export class Constants {
  readonly #project: Project;
  #depth = 0;

  constructor(project: Project) {
    this.#project = project;
  }

  /** An expression's value, or undefined where only running it would tell. */
  valueOf(node: Node, scope: Scope, siblings: Members = {}): Json | undefined {
    if (this.#depth > MAX_DEPTH) return undefined;
    this.#depth++;
    const value = this.#evaluate(unwrap(node), scope, siblings);
    this.#depth--;
    return typeof value === 'number' && !Number.isFinite(value) ? undefined : value;
  }

  /** The value behind `a.b.c`. */
  valueAt(path: string[], scope: Scope): Json | undefined {
    for (let length = path.length; length > 0; length--) {
      const [target] = this.#project.lookup(scope, path.slice(0, length), 'value');
      if (target?.kind !== 'declared') continue;
      const { node } = target;
      let value: Json | undefined;
      if (node.type === 'TSEnumDeclaration') value = this.membersOf(node, target.scope);
      else if (node.type === 'VariableDeclarator' && node.init && isConst(node, target.scope)) {
        value = this.valueOf(node.init, target.scope);
      } else if (isClass(node)) value = this.#staticOf(node, path[length++], target.scope);
      for (const key of path.slice(length)) {
        value =
          value && Object.hasOwn(Object(value) as object, key)
            ? (value as Members)[key]
            : undefined;
      }
      return value;
    }
    return undefined;
  }

  /** An enum's values by name, or undefined if one is computed. */
  membersOf(node: TSEnumDeclaration, scope: Scope): Record<string, Json> | undefined {
    const members: Record<string, Json> = {};
    let next: number | undefined = 0;
    for (const { id, initializer } of node.body.members) {
      const value: Json | undefined = initializer
        ? this.valueOf(initializer, scope, members)
        : next;
      if (value === undefined) return undefined;
      members[nameOf(id) ?? ''] = value;
      next = typeof value === 'number' ? value + 1 : undefined;
    }
    return members;
  }

  #staticOf(node: Class, name: string | undefined, scope: Scope): Json | undefined {
    for (const member of node.body.body) {
      if (member.type !== 'PropertyDefinition' || !member.static || !member.readonly) continue;
      if (!member.value || name === undefined || nameOf(member.key, member.computed) !== name)
        continue;
      const value = this.valueOf(member.value, scope);
      // `readonly` doesn't stop the program from changing an object's members.
      return typeof value !== 'object' || isFrozen(member.value) ? value : undefined;
    }
    return undefined;
  }

  #evaluate(node: Node, scope: Scope, siblings: Members): Json | undefined {
    const of = (child: Node) => this.valueOf(child, scope, siblings);
    switch (node.type) {
      case 'Literal':
        return 'regex' in node || 'bigint' in node ? undefined : node.value;
      case 'TemplateLiteral':
        return node.quasis
          .flatMap(({ value }, index) => {
            const expression = node.expressions[index];
            return expression ? [value.cooked, of(expression)] : [value.cooked];
          })
          .reduce((text, part) => calculate('+', text, part), '');
      case 'UnaryExpression':
        return node.operator === '~'
          ? calculate('^', -1, of(node.argument))
          : calculate(node.operator, 0, of(node.argument));
      case 'BinaryExpression':
        return calculate(node.operator, of(node.left), of(node.right));
      case 'ArrayExpression': {
        const items = node.elements.flatMap((item) => {
          if (item?.type !== 'SpreadElement') return [item ? of(item) : undefined];
          const spread = of(item.argument);
          return Array.isArray(spread) ? spread : [undefined];
        });
        return items.includes(undefined) ? undefined : (items as Json[]);
      }
      case 'ObjectExpression': {
        const entries = node.properties.map((entry) =>
          entry.type === 'Property'
            ? [nameOf(entry.key, entry.computed), of(entry.value)]
            : [undefined],
        );
        const isKnown = entries.every((entry) => !entry.includes(undefined));
        return isKnown ? (Object.fromEntries(entries) as Json) : undefined;
      }
      case 'CallExpression': {
        const [argument] = node.arguments;
        const isFreeze = pathOf(node.callee)?.join('.') === 'Object.freeze';
        return isFreeze && argument ? of(argument) : undefined;
      }
      default: {
        if (node.type === 'Identifier' && Object.hasOwn(siblings, node.name))
          return siblings[node.name];
        const path = pathOf(node);
        return path && this.valueAt(path, scope);
      }
    }
  }
}

function isConst(declarator: Node, { source }: Scope): boolean {
  let node: Node | undefined = source.program;
  while (node && !(node.type === 'VariableDeclaration' && childrenOf(node).includes(declarator))) {
    node = childrenOf(node).find(
      ({ start, end }) => start <= declarator.start && declarator.end <= end,
    );
  }
  return node?.type === 'VariableDeclaration' && node.kind === 'const';
}

function calculate(operator: string, left: unknown, right: unknown): Json | undefined {
  if (operator === '+' && typeof left === 'string') {
    return typeof right === 'string' || typeof right === 'number' ? left + right : undefined;
  }
  if (typeof left !== 'number' || typeof right !== 'number') return undefined;
  const results: Record<string, number> = {
    '+': left + right,
    '-': left - right,
    '*': left * right,
    '/': left / right,
    '**': left ** right,
    '<<': left << right,
    '>>': left >> right,
    '>>>': left >>> right,
    '|': left | right,
    '&': left & right,
    '^': left ^ right,
    '%': left % right,
  };
  return results[operator];
}
