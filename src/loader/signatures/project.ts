import type { Node } from 'oxc-parser';
import { messageOf } from '../../core/errors.js';
import {
  isPathSpecifier,
  isProjectFile,
  isScript,
  isTypeScript,
  isDeclaration,
} from '../file-kinds.js';
import type { Inputs } from '../inputs.js';
import {
  moduleScope,
  scopeInside,
  type Argument,
  type Binding,
  type Declared,
  type Imported,
  type ModuleScope,
  type Scope,
} from './scope.js';
import { declarationOf, parseSource } from './source.js';

/** What a name turned out to be. An import stays an import where it leaves the project. */
export type Target = Declared | Argument | (Imported & { problem?: string });

/** TypeScript keeps types and values apart, so one name may be both. */
export type Meaning = 'type' | 'value';

// A file of shared types is read for many of the files that one run compiles.
const parsed = new Map<string, ModuleScope>();
const MAX_PARSED = 200;

/** Follows names across the project's files. */
export class Project {
  readonly #inputs: Inputs;
  readonly #isLinking: boolean;
  readonly #modules = new Map<string, ModuleScope>();

  /** `isLinking` asks what exists at run time: it reads packages, and stops at `export type`. */
  constructor(inputs: Inputs, { isLinking = false } = {}) {
    this.#inputs = inputs;
    this.#isLinking = isLinking;
  }

  module(file: string, given?: string): ModuleScope {
    let scope = this.#modules.get(file);
    if (scope) return scope;
    const text = given ?? this.#inputs.read(file);
    scope = parsed.get(file);
    if (scope?.source.text !== text) scope = moduleScope(parseSource(file, text));
    parsed.delete(file);
    parsed.set(file, scope);
    if (parsed.size > MAX_PARSED) parsed.delete(parsed.keys().next().value!);
    this.#modules.set(file, scope);
    return scope;
  }

  /** The declarations behind `a.b.c`. A global has none. */
  lookup(scope: Scope, [name = '', ...rest]: string[], meaning: Meaning): Target[] {
    return bindingsOf(scope, name, rest.length > 0 ? undefined : meaning)
      .flatMap((binding) => this.follow(binding, rest))
      .filter((target) => hasMeaning(target, meaning));
  }

  /** Where a binding leads, and then the members that `rest` names. */
  follow(binding: Binding, rest: string[] = [], seen: Set<string> = new Set()): Target[] {
    if (binding.kind === 'imported') return this.#followImport(binding, rest, seen);
    const [name, ...further] = rest;
    if (name === undefined) return [binding];
    if (binding.kind !== 'declared' || binding.node.type !== 'TSModuleDeclaration') return [];
    const inner = binding.node.body && scopeInside(binding.node.body, binding.scope);
    const members = (inner !== binding.scope && inner?.names.get(name)) || [];
    return members.flatMap((member) => this.follow(member, further, seen));
  }

  #followImport(binding: Imported, rest: string[], seen: Set<string>): Target[] {
    const path = [...binding.path, ...rest];
    const [name, ...further] = path;
    const file = this.#fileOf(binding);
    const { importer, specifier } = binding;
    if (
      !file &&
      isPathSpecifier(specifier) &&
      !this.#inputs.resolve(importer, specifier, 'types')
    ) {
      return [{ ...binding, path, problem: `it comes from '${specifier}', which can't be found` }];
    }
    if (!file || name === undefined) return [{ ...binding, path }];
    const visit = `${file}\0${path.join('.')}`;
    if (seen.has(visit)) return [];
    let scope: ModuleScope;
    try {
      scope = this.module(file);
    } catch (error) {
      return [{ ...binding, path, problem: messageOf(error) }];
    }
    seen.add(visit);
    if (this.#isLinking && scope.typeExports.has(name))
      return [{ ...binding, path, typeOnly: true }];
    const own = scope.exports.get(name);
    if (own) {
      return own
        .flatMap((entry) => (typeof entry === 'string' ? (scope.names.get(entry) ?? []) : entry))
        .flatMap((each) => this.follow(each, further, seen));
    }
    const starred = (name === 'default' ? [] : scope.stars).flatMap((star) =>
      this.#followImport({ ...binding, importer: file, specifier: star, path }, [], seen),
    );
    const declared = starred.filter((target) => target.kind !== 'imported');
    return declared.length > 0 ? declared : starred;
  }

  #fileOf({ importer, specifier }: Imported): string | undefined {
    if (!this.#isLinking && /^decotool(\/|$)/.test(specifier)) return undefined;
    const file = this.#inputs.resolve(importer, specifier, 'types');
    if (!file || !isScript(file)) return undefined;
    const isSource = isTypeScript(file) && !isDeclaration(file);
    return this.#isLinking || isSource || isProjectFile(file) ? file : undefined;
  }
}

/** What a name means in the nearest scope that has it. */
export function bindingsOf(scope: Scope | undefined, name: string, meaning?: Meaning): Binding[] {
  for (; scope; scope = scope.parent) {
    const found = scope.names.get(name)?.filter((each) => !meaning || hasMeaning(each, meaning));
    if (found?.length) return found;
  }
  return [];
}

export function hasMeaning(binding: Binding, meaning: Meaning): boolean {
  if (binding.kind !== 'declared') return binding.kind === 'imported' || meaning === 'type';
  const { node } = binding;
  if (meaning === 'value') return !isOnlyType(node);
  return isOnlyType(node) || isClass(node) || node.type === 'TSEnumDeclaration';
}

export function isClass(node: Node): node is Extract<Node, { superClass: unknown }> {
  return node.type === 'ClassDeclaration' || node.type === 'ClassExpression';
}

function isOnlyType(node: Node): boolean {
  if (node.type === 'TSModuleDeclaration') {
    const statements: Node[] = node.body?.body ?? [];
    return statements.every((each) => isOnlyType(declarationOf(each)));
  }
  return node.type === 'TSInterfaceDeclaration' || node.type === 'TSTypeAliasDeclaration';
}
