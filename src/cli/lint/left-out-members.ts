import type { ToolInfo } from '../../index.js';
import { finding, firstFew, type Finding } from './finding.js';

/** Says which members of its unions a tool's schemas do without. */
export function leftOutMembers(tool: ToolInfo): Finding[] {
  if (!tool.leftOutMembers) return [];
  const members = tool.leftOutMembers.map(
    ({ type, path }) => `${type} in ${path ? `\`${path}\`` : 'the arguments'}`,
  );
  return [
    finding(
      'warning',
      'left-out-member',
      tool,
      `Its schema leaves out union members that JSON can't carry: ${firstFew(members)}.`,
      'If the other members are enough, use --ignore left-out-member. If not, take text and convert it in the tool.',
    ),
  ];
}
