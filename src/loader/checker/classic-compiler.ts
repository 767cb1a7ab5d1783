// TypeScript 5 and 6, which run in this process.
import { isDeclaration } from '../file-kinds.js';
import {
  OPTIONS,
  OPTIONS_ALONE,
  type Compiler,
  type Node,
  type Program,
  type Type,
  type TypeSymbol,
} from './compiler.js';

interface Host {
  getSourceFile(file: string, ...rest: unknown[]): unknown;
}

/** The part of the `typescript` package that is used. */
export type Classic = Compiler['enums'] & {
  sys: object;
  convertCompilerOptionsFromJson(json: object, folder: string): { options: object };
  getParsedCommandLineOfConfigFile(
    file: string,
    options: object,
    host: object,
  ): { options: object; fileNames: string[] } | undefined;
  createCompilerHost(options: object, setParentNodes: boolean): Host;
  createProgram(
    roots: string[],
    options: object,
    host: Host,
  ): {
    getTypeChecker(): Program['checker'];
    getSourceFile(file: string): Program['source'];
    getSourceFiles(): Program['source'][];
  };
  displayPartsToString(parts: unknown): string;
};

type ClassicType = Type & {
  types: Type[];
  aliasSymbol?: TypeSymbol;
  target: { elementFlags: number[] };
};
type ClassicChecker = Program['checker'] & {
  getIndexInfosOfType(type: Type): { keyType: Type; type: Type }[];
};

export function classicCompiler(ts: Classic): Compiler {
  // Parsing is most of the cost, and one toolset's imports are much like the next one's.
  const parsed = new Map<string, unknown>();
  const convert = (json: object) => ts.convertCompilerOptionsFromJson(json, '/').options;
  const configHost = { ...ts.sys, onUnRecoverableConfigFileDiagnostic() {} };
  return {
    enums: ts,
    open(file, tsconfig) {
      const config = tsconfig
        ? ts.getParsedCommandLineOfConfigFile(tsconfig, convert(OPTIONS), configHost)
        : undefined;
      const options = config?.options ?? { ...convert(OPTIONS_ALONE), configFilePath: file };
      const host = ts.createCompilerHost(options, true);
      const program = ts.createProgram(
        [file, ...(config?.fileNames.filter(isDeclaration) ?? [])],
        options,
        {
          ...host,
          getSourceFile(name, ...rest) {
            const key = `${tsconfig}\0${name}`;
            if (!parsed.get(key)) parsed.set(key, host.getSourceFile(name, ...rest));
            return parsed.get(key);
          },
        },
      );
      return {
        checker: program.getTypeChecker(),
        source: program.getSourceFile(file),
        files: program.getSourceFiles().map(({ fileName }) => fileName),
      };
    },
    close: () => parsed.clear(),
    members: (type) => (type as ClassicType).types,
    alias: (type) => (type as ClassicType).aliasSymbol,
    tupleFlags: (type) => (type as ClassicType).target.elementFlags,
    indexes: ({ checker }, type) =>
      (checker as ClassicChecker)
        .getIndexInfosOfType(type)
        .map((index) => ({ key: index.keyType, value: index.type })),
    comment: ({ checker }, symbol) =>
      ts.displayPartsToString(symbol.getDocumentationComment(checker as never)),
    declarations: (symbol) =>
      ((symbol.declarations ?? []) as unknown as Node[]).map((node) => ({
        file: node.getSourceFile().fileName,
        kind: node.kind,
        node: () => node,
      })),
  };
}
