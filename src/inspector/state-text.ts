import { messageOf } from '../core/errors.js';
import type { Scope } from '../core/scope.js';
import { clip } from '../core/text.js';
import type { StateSpec } from '../core/tool.js';
import type { ToolManager } from '../manager/tool-manager.js';
import { openState, sealState } from '../store/state-codec.js';

const LONGEST_STATE = 200_000;

/** A session's state as the tool would be handed it, defaults and all, in a snapshot's notation. */
export async function stateText(
  manager: ToolManager,
  spec: StateSpec,
  scope: Scope,
): Promise<string> {
  try {
    const { states } = await manager.exportState(scope);
    const stored = Object.hasOwn(states, spec.key) ? states[spec.key] : undefined;
    const tree = sealState(openState(spec, stored), Infinity);
    return clip(JSON.stringify(tree, undefined, 2), LONGEST_STATE);
  } catch (error) {
    return `The state can't be read: ${messageOf(error)}`;
  }
}
