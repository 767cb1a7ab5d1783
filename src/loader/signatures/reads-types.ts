import type { Node, TSTypeParameterInstantiation } from 'oxc-parser';
import type { TypeShape } from '../../core/signature.js';
import type { Constants } from './constants.js';
import type { NamedTypes } from './named-types.js';
import type { Project } from './project.js';
import type { Scope } from './scope.js';

/** A `TypeReader`, as the readers of a type's parts see it. */
export interface ReadsTypes {
  readonly project: Project;
  readonly constants: Constants;
  readonly named: NamedTypes;
  readonly expand: (shape: TypeShape) => TypeShape;
  read(node: Node, scope: Scope): TypeShape;
  bind(node: Node, outer: Scope, args?: TypeShape[]): Scope;
  reference(
    name: Node,
    written: TSTypeParameterInstantiation | null | undefined,
    scope: Scope,
  ): TypeShape | undefined;
}
