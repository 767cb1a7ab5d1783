import { randomBytes } from 'node:crypto';
import { Agent } from '../../index.js';
import { counted } from '../../core/text.js';
import { scopeOf, type ConfigOptions, type ScopeOptions } from '../options.js';
import { withTools } from '../project.js';
import { Chat } from './chat.js';
import { chooseModel } from './choose-model.js';
import { KeyboardInput } from './keyboard-input.js';
import { noInput, pipedInput } from './input.js';
import { Screen } from './screen.js';

export type ChatOptions = ConfigOptions & ScopeOptions;

/** Connects the project's agent to whatever stdin is, and talks until the end. */
export async function startChat(message: string | undefined, options: ChatOptions): Promise<void> {
  await withTools(options, async (tools, config) => {
    const agent = new Agent({ ...config.agent, tools, model: await chooseModel(config) });
    const { session = `chat-${randomBytes(6).toString('hex')}`, principal } = scopeOf(options);
    const screen = new Screen();
    const { isTTY } = process.stdin;
    const input = isTTY ? new KeyboardInput() : message === undefined ? pipedInput() : noInput();
    const chat = new Chat({
      agent,
      tools,
      scope: { session, principal },
      screen,
      input,
      durable: !!config.store,
    });
    const interrupt = (): void => chat.interrupt();
    process.on('SIGINT', interrupt);
    try {
      if (message !== undefined) {
        process.exitCode = await chat.once(message);
        return;
      }
      if (isTTY) {
        const toolCount = counted(tools.describeTools({ principal }).length, 'tool');
        screen.line(
          ['bold', agent.model.name ?? 'decotool chat'],
          ['dim', ` · ${toolCount} · session ${session}`],
        );
        screen.line(['dim', 'Ctrl-C cancels a turn. Ctrl-D or /exit leaves.']);
      }
      const exitCode = await chat.converse();
      // A person has seen each failure and gone on, but a script needs to be told.
      if (!isTTY) process.exitCode = exitCode;
    } finally {
      process.off('SIGINT', interrupt);
      screen.wait(undefined);
      input.close();
    }
  });
}
