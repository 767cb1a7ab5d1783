import { schemaShape } from '../signatures/schema-types.js';
import { declarationOf, descendantsOf, pathOf } from '../signatures/source.js';
import type { Compilation } from './compilation.js';
import { literal, schemaKey, valueNamed } from './print-signature.js';
import { runtimeName } from './runtime.js';

/** Files the schemas that this file's types infer from, for the files that import only the types. */
export function shareSchemas({ project, scope, edits, top, root }: Compilation): void {
  const names = scope.source.program.body
    .map(declarationOf)
    .filter(({ type }) => /^TS(TypeAlias|Interface|Module)Declaration$/.test(type))
    .flatMap(descendantsOf)
    .flatMap((node) => {
      if (node.type !== 'TSTypeReference') return [];
      const path = node.typeArguments?.params[0]?.type === 'TSTypeQuery' && pathOf(node.typeName);
      if (!path) return [];
      const shape = schemaShape(project.lookup(scope, path, 'type'), node.typeArguments, scope);
      return shape && valueNamed(shape.name, scope) ? shape.name : [];
    });
  for (const name of new Set(names)) {
    const key = literal(schemaKey(name, scope, root));
    edits.insert(top, `;${runtimeName('schemas')}().set(${key}, () => ${name});`);
  }
}
