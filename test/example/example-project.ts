import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { CHECKOUT, ScratchProject } from '../cli/scratch-project.js';

/** A copy of the example, with databases of its own. */
export function exampleProject(): ScratchProject {
  const project = new ScratchProject({ 'package.json': '{ "type": "module" }' });
  for (const folder of ['toolsets', 'config', 'scripts']) {
    cpSync(join(CHECKOUT, folder), project.path(folder), { recursive: true });
  }
  return project;
}
