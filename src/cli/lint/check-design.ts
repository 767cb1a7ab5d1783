import type { ToolSpec } from '../../core/tool.js';
import { thinDescription, undescribedArguments } from './descriptions.js';
import type { Finding } from './finding.js';
import { longDescription, notStrict, tooManyTools } from './provider-limits.js';
import { similarTools } from './similar-tools.js';
import { unknownTools } from './unknown-tools.js';
import { unnamedStates } from './unnamed-state.js';

/** Runs every rule that needs nothing but the tools. */
export function checkDesign(tools: readonly ToolSpec[]): Finding[] {
  const ofTheSet = [unknownTools, tooManyTools, similarTools, unnamedStates];
  const ofOneTool = [longDescription, thinDescription, undescribedArguments, notStrict];
  return [
    ...ofTheSet.flatMap((rule) => rule(tools)),
    ...ofOneTool.flatMap((rule) => tools.flatMap(rule)),
  ];
}
