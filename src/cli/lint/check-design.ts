import type { ToolInfo } from '../../index.js';
import { credentialArguments } from './credentials.js';
import {
  thinDescription,
  undecoratedFields,
  undescribedArguments,
  untypedFields,
} from './descriptions.js';
import type { Finding } from './finding.js';
import { leftOutMembers } from './left-out-members.js';
import {
  longDescription,
  notStrict,
  refusedKeys,
  tooLargeForModel,
  tooManyStrictTools,
  tooManyTools,
} from './provider-limits.js';
import { similarTools } from './similar-tools.js';
import { unknownTools } from './unknown-tools.js';
import { unnamedStates } from './unnamed-state.js';
import { dataOutlets, unmarkedSource } from './untrusted-text.js';

/** Runs every rule that needs nothing but the tools. */
export function checkDesign(tools: readonly ToolInfo[]): Finding[] {
  const ofTheSet = [
    unknownTools,
    tooManyTools,
    tooManyStrictTools,
    similarTools,
    unnamedStates,
    dataOutlets,
  ];
  const ofOneTool = [
    longDescription,
    thinDescription,
    undescribedArguments,
    undecoratedFields,
    untypedFields,
    credentialArguments,
    unmarkedSource,
    leftOutMembers,
    refusedKeys,
    tooLargeForModel,
    notStrict,
  ];
  return [
    ...ofTheSet.flatMap((rule) => rule(tools)),
    ...ofOneTool.flatMap((rule) => tools.flatMap(rule)),
  ];
}
