import { Refusal } from '../core/http/refusal.js';
import { isGone } from '../views/is-gone.js';
import type { SwitchView } from './page/protocol.js';
import { optionalText, requiredFlag, requiredText, type Visit } from './visit.js';

/** The manager's tools, and any other that is switched off, such as a sub-agent's. */
export async function listSwitches({ tools }: Visit): Promise<SwitchView[]> {
  const views = new Map<string, SwitchView>();
  for (const { name: tool, description } of tools.describeTools())
    views.set(tool, { tool, description, off: undefined });
  for (const { tool, disabledAt, by, reason } of await tools.disabledTools()) {
    const description = views.get(tool)?.description ?? '';
    views.set(tool, { tool, description, off: { at: disabledAt.getTime(), by, reason } });
  }
  return [...views.values()];
}

/** Returns the switches as they then are. One that was already off still names whoever came first. */
export async function turnSwitch(visit: Visit): Promise<SwitchView[]> {
  const { tools, staff, input } = visit;
  const [tool, isOn] = [requiredText(input, 'tool'), requiredFlag(input, 'on')];
  const options = { by: staff.principal.id, reason: optionalText(input, 'reason') };
  if (isGone(tools, tool) && !(await tools.disabledTools()).some((off) => off.tool === tool))
    throw new Refusal(404, 'There is no such tool.');
  await (isOn ? tools.enable([tool], options) : tools.disable([tool], options));
  return listSwitches(visit);
}
