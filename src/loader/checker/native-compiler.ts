// TypeScript 7, which answers from a process of its own.
import { dirname, join } from 'node:path';
import type * as ast from 'typescript/ast';
import type * as fs from 'typescript/fs';
import type * as native from 'typescript/sync';
import { isDeclaration } from '../file-kinds.js';
import { withSlashes } from '../paths.js';
import { OPTIONS, OPTIONS_ALONE, type Compiler } from './compiler.js';

/** How 7.0 opens a project. It has no `createSnapshot`, and takes files from a callback. */
interface FirstApi {
  updateSnapshot(params: { openProjects: string[]; closeProjects: string[] }): native.Snapshot;
}

export function nativeCompiler(require: (name: string) => unknown, version: string): Compiler {
  const isFirst = version.startsWith('7.0.');
  const entry = (name: string) => require(`typescript/${isFirst ? 'unstable/' : ''}${name}`);
  const sync = entry('sync') as typeof native;
  // Each is a tsconfig that exists only in memory.
  const configs = new Map<string, string>();
  const callbacks = {
    readFile: (path: string) => configs.get(path),
    fileExists: (path: string) => configs.has(path) || undefined,
  };
  const api = new sync.API(isFirst ? { fs: callbacks as never } : {});
  let snapshot: native.Snapshot | undefined;

  const openConfig = (path: string, text: string): native.Snapshot => {
    const closeProjects = [...configs.keys()].slice(-1);
    configs.set(path, text);
    if (isFirst)
      return (api as unknown as FirstApi).updateSnapshot({ openProjects: [path], closeProjects });
    const fileSystem = (entry('fs') as typeof fs).createFileSystemLayer([[path, text]]);
    return api.createSnapshot({ openProjects: [path], fileSystem });
  };

  return {
    enums: { ...sync, SyntaxKind: (entry('ast') as typeof ast).SyntaxKind },
    open(file, tsconfig) {
      const ambient = tsconfig ? api.parseConfigFile(tsconfig).fileNames.filter(isDeclaration) : [];
      const name = `tsconfig.decotool-${configs.size}.json`;
      const path = withSlashes(join(dirname(tsconfig ?? file), name));
      const config = {
        extends: tsconfig,
        compilerOptions: tsconfig ? OPTIONS : OPTIONS_ALONE,
        files: [file, ...ambient],
        include: [],
      };
      // The last snapshot outlives the making of this one, which then reuses what it parsed.
      const last = snapshot;
      snapshot = openConfig(path, JSON.stringify(config));
      last?.dispose();
      const { program, checker } = snapshot
        .getProjects()
        .find(({ configFileName }) => configFileName === path)!;
      return { checker, source: program.getSourceFile(file)!, files: program.getSourceFileNames() };
    },
    close: () => api.close(),
    members: (type) => (type as native.UnionType).getTypes(),
    alias: (type) => type.getAliasSymbol(),
    tupleFlags: (type) => (type as native.TupleTypeReference).getTarget().elementFlags,
    indexes: ({ checker }, type) =>
      (checker as native.Checker)
        .getIndexInfosOfType(type)
        .map((index) => ({ key: index.keyType, value: index.valueType })),
    comment: ({ checker }, symbol) => symbol.getDocumentationComment(checker as native.Checker),
    declarations: (symbol) =>
      symbol.declarations.map((handle) => ({
        file: handle.path,
        kind: handle.kind,
        node: () => handle.resolve(),
      })),
  };
}
