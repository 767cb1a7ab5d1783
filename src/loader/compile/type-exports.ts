import { createRequire, isBuiltin } from 'node:module';
import { isDeclaration } from '../file-kinds.js';
import { hasMeaning, Project } from '../signatures/project.js';
import { imported, type Binding } from '../signatures/scope.js';
import { nameOf } from '../signatures/source.js';
import type { Compilation } from './compilation.js';

/** Marks the re-exports that are only types. Left in, as a barrel writes them, they fail to link. */
export function markTypeExports({ inputs, scope, edits }: Compilation): void {
  const project = new Project(inputs, { isLinking: true });
  const { file, program } = scope.source;

  const isType = (bindings: Binding[] = []): boolean => {
    if (!bindings.every((binding) => binding.kind === 'imported' && !binding.typeOnly))
      return false;
    const targets = bindings.flatMap((binding) => project.follow(binding));
    return (
      targets.length > 0 &&
      targets.every((target) =>
        target.kind === 'imported'
          ? target.typeOnly || isBuiltinType(target.specifier, target.path)
          : !hasMeaning(target, 'value'),
      )
    );
  };
  const hasNoCode = (specifier: string): boolean =>
    !inputs.resolve(file, specifier, 'run') &&
    isDeclaration(inputs.resolve(file, specifier, 'types') ?? '');

  for (const statement of program.body) {
    if (statement.type === 'ExportDefaultDeclaration') {
      const { declaration } = statement;
      if (declaration.type === 'Identifier' && isType(scope.names.get(declaration.name))) {
        edits.replace(statement, ';');
      }
    } else if (statement.type === 'ExportAllDeclaration' && statement.exportKind !== 'type') {
      if (hasNoCode(statement.source.value))
        edits.insert(statement.start + 'export'.length, ' type');
    } else if (statement.type === 'ExportNamedDeclaration' && statement.exportKind !== 'type') {
      const from = statement.source?.value;
      for (const entry of statement.specifiers) {
        if (entry.exportKind === 'type') continue;
        const name = nameOf(entry.local)!;
        const bindings = from ? [imported(scope, from, [name])] : scope.names.get(name);
        if (isType(bindings)) edits.insert(entry.start, 'type ');
      }
    }
  }
}

function isBuiltinType(specifier: string, [name]: string[]): boolean {
  if (!isBuiltin(specifier) || name === undefined || name === 'default') return false;
  return !(name in (createRequire(import.meta.url)(specifier) as object));
}
