// TypeScript 5.9, 6 and 7 have much the same checker. It is typed here as 7's, and each version's
// file supplies what differs.
import type { Node, SourceFile, SyntaxKind } from 'typescript/ast';
import type * as native from 'typescript/sync';

export type { Node };
export type Type = native.Type;
export type TypeSymbol = native.Symbol;

/** One file, and all that it imports. */
export interface Program {
  checker: Pick<
    native.Checker,
    | 'getAliasedSymbol'
    | 'getBaseConstraintOfType'
    | 'getPropertiesOfType'
    | 'getPropertyOfType'
    | 'getReturnTypeOfSignature'
    | 'getSignatureFromDeclaration'
    | 'getSignaturesOfType'
    | 'getSymbolAtLocation'
    | 'getTypeArguments'
    | 'getTypeAtLocation'
    | 'getTypeOfSymbol'
    | 'isArrayLikeType'
    | 'isTupleType'
    | 'typeToString'
  >;
  source: SourceFile;
  files: readonly string[];
}

export interface Declaration {
  file: string;
  kind: SyntaxKind;
  /** Under TypeScript 7 this fetches the whole file. */
  node(): Node | undefined;
}

/** A project's own TypeScript, running. */
export interface Compiler {
  /** The numbers behind these names differ between versions. */
  enums: Pick<typeof native, 'ElementFlags' | 'SignatureKind' | 'SymbolFlags' | 'TypeFlags'> & {
    SyntaxKind: typeof SyntaxKind;
  };
  open(file: string, tsconfig: string | undefined): Program;
  close(): void;
  members(type: Type): readonly Type[];
  alias(type: Type): TypeSymbol | undefined;
  tupleFlags(type: Type): readonly number[];
  indexes(program: Program, type: Type): { key: Type; value: Type }[];
  comment(program: Program, symbol: TypeSymbol): string;
  declarations(symbol: TypeSymbol): Declaration[];
}

/** Laid over the project's options, so that imports are found as the loader finds them and `null` stays. */
export const OPTIONS = {
  module: 'preserve',
  moduleResolution: 'bundler',
  target: 'esnext',
  strictNullChecks: true,
  allowJs: true,
  jsx: 'preserve',
  resolveJsonModule: true,
  experimentalDecorators: true,
  noEmit: true,
} as const;

/** For a project with no tsconfig.json, where TypeScript 6 and 7 would leave out Node's types. */
export const OPTIONS_ALONE = { ...OPTIONS, types: ['node'] } as const;
