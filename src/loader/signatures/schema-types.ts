// `z.infer<typeof Order>` and its kin stand for the schema itself, whose rules no type shows.
import type { Node, TSTypeParameterInstantiation } from 'oxc-parser';
import type { TypeShape } from '../../core/signature.js';
import type { Target } from './project.js';
import { SCHEMA_PACKAGES } from './schema-packages.js';
import type { Scope } from './scope.js';
import { pathOf } from './source.js';

const INFERS = /^(infer|output|TypeOf|Infer(Output|Type)?|Static)$/;

/** The scope in which each shape's schema was named. */
const scopes = new WeakMap<object, Scope>();

/** The shape of a type reference that infers from a schema. `targets` are what its name means. */
export function schemaShape(
  targets: Target[],
  written: TSTypeParameterInstantiation | null | undefined,
  scope: Scope,
): (TypeShape & { kind: 'schema' }) | undefined {
  const [query]: Node[] = written?.params ?? [];
  const name = query?.type === 'TSTypeQuery' ? pathOf(query.exprName)?.join('.') : undefined;
  const infers = (target: Target) =>
    target.kind === 'imported' &&
    SCHEMA_PACKAGES.test(target.specifier) &&
    INFERS.test(target.path.at(-1) ?? '');
  if (!name || !targets.some(infers)) return undefined;
  // Shapes are compared as JSON, where `place` tells two schemas with one name apart.
  const shape = { kind: 'schema', name, place: scope.source.file } as const;
  scopes.set(shape, scope);
  return shape;
}

/** Where the schema that a shape stands for was named, if it is such a shape. */
export function schemaBehind(shape: object): Scope | undefined {
  return scopes.get(shape);
}
