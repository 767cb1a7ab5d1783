// Installs the packed package once, for all the inspector's test files.
import type { TestProject } from 'vitest/node';
import { newProject, removeFolders } from '../../package/installing.js';

declare module 'vitest' {
  interface ProvidedContext {
    installed: string;
  }
}

export default function setup(project: TestProject): () => void {
  project.provide('installed', newProject(['libsql', 'quickjs-wasi']));
  return removeFolders;
}
