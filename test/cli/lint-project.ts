import type { Finding } from '../../src/cli/lint/finding.js';
import type { ScratchProject } from './scratch-project.js';

export interface Declared {
  name: string;
  description?: string;
  parameters?: object;
  returns?: object;
  roles?: string[];
  effect?: string;
  source?: string;
}

export function object(properties: object, more: object = {}): object {
  return { type: 'object', properties, additionalProperties: false, ...more };
}

/** Makes these the project's tools. */
export function declare(project: ScratchProject, tools: Declared[]): ScratchProject {
  project.write(
    'config/decotool.config.mjs',
    `import { defineTool } from 'decotool';
    const tools = JSON.parse(${JSON.stringify(JSON.stringify(tools))});
    const description = 'Does what the test needs.';
    export default { tools: tools.map((tool) => defineTool({ description, ...tool, run() {} })) };`,
  );
  return project;
}

/** One rule's findings. */
export async function lint(
  project: ScratchProject,
  rule: Finding['rule'],
  ...args: string[]
): Promise<Finding[]> {
  const { stdout, stderr } = await project.run('lint', '--json', ...args);
  if (stdout === '') throw new Error(stderr);
  return (JSON.parse(stdout) as Finding[]).filter((finding) => finding.rule === rule);
}
