import { join } from 'node:path';
import { defineConfig } from 'decotool';
import { SqliteStore } from 'decotool/sqlite';
import { DATA_FOLDER } from './environment.js';
import { INSTRUCTIONS, instructionsFor } from './instructions.js';
import { providers } from './providers.js';

export default defineConfig({
  toolsets: ['./toolsets'],
  providers,
  // State, conversations, approvals and receipts outlive the process.
  store: new SqliteStore(join(DATA_FOLDER, 'sessions.db')),
  audit: true,
  agent: {
    instructions: INSTRUCTIONS,
    prepareStep: ({ principal }) => ({ instructions: instructionsFor(principal) }),
    escalationMessage:
      "I'm sorry, I can't finish this myself. Please contact NetShop's support team.",
  },
});
