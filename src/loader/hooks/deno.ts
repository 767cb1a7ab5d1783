// Deno can't load a module from inside a hook, so all that the hooks may need is loaded beforehand.
import { loadLexer } from '../compile/commonjs-exports.js';
import '../compile/compile.js';
import { resolver } from '../resolve.js';

loadLexer();
resolver();
