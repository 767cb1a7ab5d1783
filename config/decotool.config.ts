import { join } from 'node:path';
import { defineConfig } from 'decotool';
import { SqliteStore } from 'decotool/sqlite';
import { DATA_FOLDER } from './environment.js';
import { providers } from './providers.js';

export default defineConfig({
  toolsets: ['./toolsets'],
  providers,
  // State, conversations, approvals and receipts outlive the process.
  store: new SqliteStore(join(DATA_FOLDER, 'sessions.db')),
  agent: {
    instructions: [
      "You are NetShop's order support. Answer briefly, in the customer's language.",
      'The customer is already signed in, so never ask for their customer id.',
      'Look orders up rather than guess, and never make up an order id.',
      'Place, cancel or return an order only when the customer has clearly asked for it.',
      'When a tool refuses, explain why and offer what it suggests.',
    ].join('\n'),
    escalationMessage:
      "I'm sorry, I can't finish this myself. Please contact NetShop's support team.",
  },
});
