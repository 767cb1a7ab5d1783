import { checkOptions } from '../core/check-options.js';
import { ConfigError } from '../core/errors.js';
import type { ToolManager } from '../manager/tool-manager.js';
import type { Model } from './model.js';

/** What an agent is made of. */
export interface AgentOptions {
  /** The tools to offer. Conversations are kept in this manager's store. */
  tools: ToolManager;
  model: Model;
  /** The system prompt. It isn't stored, so a change applies to old conversations too. */
  instructions?: string | undefined;
  /** How many model requests a run may make before it escalates. Default: 10. */
  maxSteps?: number | undefined;
  /** The text of an escalated run. */
  escalationMessage?: string | undefined;
  /** Past this many characters, the oldest whole turns are left out of requests. Default: 400,000. */
  historyChars?: number | undefined;
}

/** The options, checked and with their defaults. */
export interface Settings extends AgentOptions {
  maxSteps: number;
  escalationMessage: string;
  historyChars: number;
}

const OPTIONS = ['tools', 'model', 'instructions', 'maxSteps', 'escalationMessage', 'historyChars'];
const ESCALATION_MESSAGE =
  "I'm sorry, I couldn't finish this. I'm handing it over to a person who can help.";

export function readOptions(options: AgentOptions): Settings {
  checkOptions(options, OPTIONS, 'Agent');
  const {
    tools,
    model,
    instructions,
    maxSteps = 10,
    escalationMessage = ESCALATION_MESSAGE,
    historyChars = 400_000,
  } = options;
  check(
    typeof tools?.callTools === 'function',
    '`tools` must be a ToolManager. Pass `await ToolManager.create({ … })`.',
  );
  check(
    typeof model?.respond === 'function',
    "`model` must be a Model, such as `new OpenAIModel({ model })` from 'decotool/openai'.",
  );
  check(
    instructions === undefined || typeof instructions === 'string',
    '`instructions` must be a string.',
  );
  check(
    Number.isInteger(maxSteps) && maxSteps >= 1,
    '`maxSteps` must be a whole number, 1 or more.',
  );
  check(
    typeof escalationMessage === 'string' && escalationMessage.trim() !== '',
    '`escalationMessage` must be a string with some text in it.',
  );
  check(
    typeof historyChars === 'number' && historyChars >= 0,
    '`historyChars` must be a number, 0 or more.',
  );
  return { tools, model, instructions, maxSteps, escalationMessage, historyChars };
}

function check(holds: boolean, problem: string): void {
  if (!holds) throw new ConfigError(`Agent: ${problem}`);
}
