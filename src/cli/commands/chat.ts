import { Command } from 'commander';
import { addConfigOption, addScopeOptions, notBlank } from '../options.js';
import type { ChatOptions } from '../chat/start-chat.js';

const FOOTER = `
With no message, it reads one message a line from the terminal or a pipe. Ctrl-C
cancels a turn, and Ctrl-D leaves. --session continues a stored conversation.

Answer a request for approval with y, n, n <reason>, or e <json> to approve it
with other arguments. A tool's question is asked one field at a time.

The model is the configuration's agent.model, or else comes from OPENAI_API_KEY,
OPENAI_BASE_URL and OPENAI_MODEL, which may be in .env.

Examples:
  decotool chat
  decotool chat --user CUST-001 "Where is my order?"`;

export function chatCommand(): Command {
  const command = new Command('chat')
    .description('talk to an agent that uses the tools')
    .argument('[message]', 'say this once, and leave', notBlank)
    .addHelpText('after', FOOTER)
    .action(async (message: string | undefined, options: ChatOptions) => {
      const { startChat } = await import('../chat/start-chat.js');
      await startChat(message, options);
    });
  return addScopeOptions(addConfigOption(command));
}
