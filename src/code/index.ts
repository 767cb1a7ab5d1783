export { codeMode, type CodeModeOptions, type ScriptResult } from './code-mode.js';
export type { ScriptLimits } from './messages.js';
