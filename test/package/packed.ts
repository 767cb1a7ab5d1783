// For test files: what they install is removed after their last test.
import { afterAll } from 'vitest';
import { removeFolders } from './installing.js';

export * from './installing.js';

afterAll(removeFolders);
