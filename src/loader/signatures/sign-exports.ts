import { SIGNATURE } from '../../core/signature.js';
import { Inputs } from '../inputs.js';
import { functionSignatures } from './function-signatures.js';
import { Project } from './project.js';

/**
 * Signs a file's exported functions from outside. That serves the files that the hooks can't
 * compile: CommonJS, and a module that the host had already imported.
 */
export function signExports(file: string, exports: [name: string, value: object][]): void {
  const project = new Project(new Inputs());
  const scope = project.module(file);
  const functions = functionSignatures(project, scope);
  for (const [name, value] of exports) {
    const [local] = scope.exports.get(name) ?? [];
    const text = Function.prototype.toString.call(value).replace(/\r+\n?/g, '\n');
    const found = functions.filter(({ node, reference }) => {
      if (local) return typeof local === 'string' ? local === reference : !reference;
      return text.endsWith(scope.source.text.slice(node.start, node.end));
    });
    const match = found.find(({ signature }) => signature.name === name) ?? found[0];
    if (match)
      Reflect.defineProperty(value, SIGNATURE, { value: match.signature, configurable: true });
  }
}
