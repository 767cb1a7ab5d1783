import type { TsconfigCompilerOptions } from 'oxc-resolver';
import { transformSync, type HelperMode, type TransformOptions } from 'oxc-transform';
import { ConfigError } from '../../core/errors.js';
import { isCompilerOutput, isTypeScript } from '../file-kinds.js';
import { Project } from '../signatures/project.js';
import { descendantsOf, hasDecorators, parseAs, sentences, startOf } from '../signatures/source.js';
import { signClasses, signFunctions } from './attach-signatures.js';
import { bundleFolders } from './bundle-folders.js';
import { linkCommonJsImports } from './commonjs-imports.js';
import type { Compilation, CompileOptions } from './compilation.js';
import { checkPatterns } from './check-patterns.js';
import { Edits } from './edits.js';
import { adjustImports, supplyCommonJs } from './module-syntax.js';
import { literal } from './print-signature.js';
import { withRuntime } from './runtime.js';
import { shareSchemas } from './share-schemas.js';
import { markTypeExports } from './type-exports.js';

export interface Compiled {
  code: string;
  map: {
    version: number;
    names: string[];
    sources: string[];
    sourcesContent: string[];
    mappings: string;
  };
  /** False for plain CommonJS, which stays CommonJS. */
  isModule: boolean;
}

/** Compiles one file to JavaScript that carries its signatures. An error names the line. */
export function compile(file: string, text: string, options: CompileOptions): Compiled {
  const { inputs, reflectFrom, isBundled } = options;
  const project = new Project(inputs);
  const scope = project.module(file, text);
  const { program, lang, hasModuleSyntax } = scope.source;
  const first = program.body.find((node) => !('directive' in node && node.directive));
  const top = first ? startOf(first) : text.length;
  const edits = new Edits(text);
  const tsconfig = inputs.compilerOptions(file);
  const compilation: Compilation = { ...options, project, scope, tsconfig, edits, top };

  const nodes = descendantsOf(program);
  // What is shipped may run on a newer engine than this one.
  if (options.root === undefined) checkPatterns(scope.source, nodes);
  const isDecorated = hasDecorators(scope.source);
  const isEsm = hasModuleSyntax || file.endsWith('.mjs');
  const isModule = isEsm || isTypeScript(file) || isDecorated;

  if (reflectFrom && isDecorated) edits.insert(top, `import ${literal(reflectFrom)};`);
  if (!isBundled && (isTypeScript(file) || (isModule && !isEsm)))
    supplyCommonJs(compilation, nodes);
  if (!isCompilerOutput(file, text)) {
    shareSchemas(compilation);
    signFunctions(compilation);
    signClasses(compilation);
  }
  if (isTypeScript(file)) markTypeExports(compilation);
  adjustImports(compilation, nodes);
  if (isBundled && options.root !== undefined && isModule) bundleFolders(compilation, nodes);

  const assignsFields = isTypeScript(file) && !definesFields(tsconfig);
  const { code, map, errors, helpersUsed } = transformSync(file, edits.apply(), {
    lang,
    sourceType: isModule ? 'module' : 'commonjs',
    target: 'node20.19',
    sourcemap: true,
    decorator: { legacy: true },
    helpers: { mode: 'External' as HelperMode },
    jsx: isBundled ? 'preserve' : jsxOptions(tsconfig),
    assumptions: { setPublicClassFields: assignsFields },
    typescript: {
      onlyRemoveTypeImports: !isTypeScript(file),
      removeClassFieldsWithoutInitializer: assignsFields,
    },
  });
  const error = errors.find(({ severity }) => String(severity) === 'Error');
  if (error || !map) {
    // This names the line better where it can: at a second declaration, rather than the first.
    parseAs(lang, file, text, { showSemanticErrors: true });
    const line = /:(\d+):\d+\]/.exec(error?.codeframe ?? '')?.[1] ?? 1;
    throw new ConfigError(
      `${file}:${line}: ${sentences(error?.message ?? null, error?.helpMessage ?? null)}`,
    );
  }
  return {
    code: withRuntime(
      isTypeScript(file) ? linkCommonJsImports(compilation, code) : code,
      Object.keys(helpersUsed),
      file,
    ),
    map: { version: 3, sources: [file], sourcesContent: [text], ...edits.mapBack(map) },
    isModule,
  };
}

/** Whether a field with no initial value is set to undefined, as it is from ES2022. */
function definesFields({ useDefineForClassFields, target }: TsconfigCompilerOptions): boolean {
  return useDefineForClassFields ?? !/^es([356]|201\d|202[01])$/i.test(target ?? '');
}

function jsxOptions(tsconfig: TsconfigCompilerOptions): NonNullable<TransformOptions['jsx']> {
  const { jsx, jsxFactory, jsxFragmentFactory, jsxImportSource } = tsconfig;
  return jsx === 'react'
    ? { runtime: 'classic', pragma: jsxFactory, pragmaFrag: jsxFragmentFactory }
    : { runtime: 'automatic', importSource: jsxImportSource };
}
