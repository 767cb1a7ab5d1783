import type { TsconfigCompilerOptions } from 'oxc-resolver';
import type { Inputs } from '../inputs.js';
import type { Project } from '../signatures/project.js';
import type { ModuleScope } from '../signatures/scope.js';
import type { Edits } from './edits.js';

export interface CompileOptions {
  inputs: Inputs;
  /** For output that is shipped: paths in it are relative to this folder. */
  root?: string | undefined;
  /** Gives the specifier to write in place of one in the source. */
  rewrite?: (specifier: string, at: number, isRequire?: boolean) => string;
  /** A module to load before any decorator runs, so that the metadata has somewhere to go. */
  reflectFrom?: string | undefined;
  /** A bundler has its own ways with JSON, JSX and `require`. */
  isBundled?: boolean;
  /** For code that can't load the checker where it runs. Default: whether it is shipped. */
  checksNow?: boolean;
}

/** What the steps that compile one file share. */
export interface Compilation extends CompileOptions {
  project: Project;
  scope: ModuleScope;
  tsconfig: TsconfigCompilerOptions;
  edits: Edits;
  /** Where the first statement starts, after any `#!` line and directives. */
  top: number;
}
