import { transformSync, type SourceMap } from 'oxc-transform';
import { ConfigError } from '../../core/errors.js';
import { isTypeScript } from '../file-kinds.js';
import type { Inputs } from '../inputs.js';
import { withRuntime } from './runtime.js';

export function compile(
  file: string,
  text: string,
  _options: { inputs: Inputs },
): { code: string; map: SourceMap; isModule: boolean } {
  const { code, map, errors } = transformSync(file, text, {
    lang: 'ts',
    sourceType: 'module',
    target: 'node20.19',
    sourcemap: true,
    decorator: { legacy: true, emitDecoratorMetadata: true },
    helpers: { mode: 'External' as never },
  });
  const [error] = errors;
  if (error) {
    const line = /:(\d+):\d+\]/.exec(error.codeframe ?? '')?.[1];
    throw new ConfigError(`${file}:${line}: ${error.message}`);
  }
  return {
    code: withRuntime(code.replaceAll('babelHelpers.decorateMetadata(', 'Reflect.metadata(')),
    map: map!,
    isModule: isTypeScript(file) || /^(import|export) /m.test(text),
  };
}
