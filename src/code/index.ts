export { codeMode, type CodeModeOptions } from './code-mode.js';
export type { ScriptLimits } from './messages.js';
export type { ScriptResult } from './run-script.js';
