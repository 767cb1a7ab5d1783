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

/** What is asked of every type. Each question is a round trip, and a file's tools share many types. */
const REMEMBERED = [
  'getIndexInfosOfType',
  'getPropertiesOfType',
  'getSignaturesOfType',
  'getTypeArguments',
  'getTypeOfSymbol',
  'isArrayLikeType',
  'isTupleType',
  'typeToString',
];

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
      return {
        checker: remembering(checker),
        source: program.getSourceFile(file)!,
        files: program.getSourceFileNames(),
      };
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

function remembering(checker: native.Checker): native.Checker {
  type Method = (subject: object, kind?: number) => unknown;
  const methods = new Map<string | symbol, Method>();
  const remembered = (ask: Method): Method => {
    const answers: WeakMap<object, unknown>[] = [];
    return (subject, kind) => {
      const known = (answers[kind ?? 0] ??= new WeakMap());
      if (!known.has(subject)) known.set(subject, ask(subject, kind));
      return known.get(subject);
    };
  };
  return new Proxy(checker, {
    get(_, name) {
      const value: unknown = Reflect.get(checker, name);
      if (typeof value !== 'function') return value;
      const ask = value.bind(checker) as Method;
      if (!methods.has(name))
        methods.set(name, REMEMBERED.includes(name as string) ? remembered(ask) : ask);
      return methods.get(name);
    },
  });
}
