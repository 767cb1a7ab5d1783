import { checkOptions } from '../core/check-options.js';
import { ConfigError } from '../core/errors.js';
import type { Awaitable } from '../core/types.js';
import type { ToolManager } from '../manager/tool-manager.js';
import type { OutputSchema } from './run.js';
import type { Model } from './model.js';
import type { StepInfo, StepOptions } from './step-options.js';

/** What an agent is made of. */
export interface AgentOptions<Output = unknown> {
  /** The tools to offer. Conversations are kept in this manager's store. */
  tools: ToolManager;
  model: Model;
  /** The system prompt. It isn't stored, so a change applies to old conversations too. */
  instructions?: string | undefined;
  /**
   * The shape of the answer, which the model gives by calling `final_answer`. No other tool may have
   * that name, and middleware doesn't see the call. A JSON reply that fits counts too. After a
   * reply in words, the next step forces the call, or only asks for it if the model refuses that.
   */
  output?: OutputSchema<Output> | undefined;
  /** Runs before each request, and may change that step's tools, instructions, model or tool choice. */
  prepareStep?: ((step: StepInfo) => Awaitable<StepOptions | undefined | void>) | undefined;
  /** How many model requests a run may make before it escalates. Default: 10. */
  maxSteps?: number | undefined;
  /** Once a run has used this many tokens, it escalates instead of asking again. Default: no limit. */
  maxRunTokens?: number | undefined;
  /** How many steps in a row may have the same calls and results. Raise it for tools that poll. Default: 4. */
  maxRepeats?: number | undefined;
  /** The text of an escalated run. */
  escalationMessage?: string | undefined;
  /**
   * Past this many characters, the oldest turns are left out of requests, down to half of it. An image
   * or a file counts as 1,000, and one more for each 100 bytes. Raising it brings old turns back,
   * unless they were summarised or the context was full. Default: 400,000.
   */
  historyChars?: number | undefined;
  /**
   * Whether the model writes a summary, of 8,000 characters at most, of the turns that are left out.
   * While summarising fails, requests keep those turns, up to twice `historyChars`. Default: `false`.
   */
  summarise?: boolean | undefined;
  /** The most that the images and files of one message or one result may hold. Default: 20 MiB. */
  mediaBytes?: number | undefined;
}

const DEFAULTS = {
  maxSteps: 10,
  maxRunTokens: Infinity,
  maxRepeats: 4,
  escalationMessage:
    "I'm sorry, I couldn't finish this. I'm handing it over to a person who can help.",
  historyChars: 400_000,
  summarise: false,
  mediaBytes: 20 * 1024 * 1024,
};

/** The options, checked and with their defaults. */
export type Settings = Omit<AgentOptions, keyof typeof DEFAULTS> & typeof DEFAULTS;

const isAtLeast = (least: number) => (value: unknown) =>
  typeof value === 'number' && value >= least;

/** What each option must be, once the defaults are filled in. */
const RULES: {
  [Option in keyof Settings]-?: [test: (value: Settings[Option]) => unknown, expected: string];
} = {
  tools: [
    (tools) => typeof tools?.callTools === 'function',
    'a ToolManager. Pass `await ToolManager.create({ … })`',
  ],
  model: [
    (model) => typeof model?.respond === 'function',
    "a Model, such as `new OpenAIModel({ model })` from 'decotool/openai'",
  ],
  instructions: [(text) => text === undefined || typeof text === 'string', 'a string'],
  output: [
    (output) => output === undefined || Object(output) === output,
    "a class, a JSON Schema or a Standard Schema such as Zod's",
  ],
  prepareStep: [
    (prepare) => prepare === undefined || typeof prepare === 'function',
    'a function: (step) => ({ only })',
  ],
  maxSteps: [(steps) => Number.isInteger(steps) && steps >= 1, 'a whole number, 1 or more'],
  maxRunTokens: [isAtLeast(1), 'a number, 1 or more'],
  maxRepeats: [
    (steps) => steps === Infinity || (Number.isInteger(steps) && steps >= 2),
    'a whole number, 2 or more',
  ],
  escalationMessage: [
    (text) => typeof text === 'string' && text.trim(),
    'a string with some text in it',
  ],
  historyChars: [isAtLeast(0), 'a number, 0 or more'],
  summarise: [(summarise) => typeof summarise === 'boolean', 'true or false'],
  mediaBytes: [isAtLeast(0), 'a number, 0 or more'],
};

export function readOptions(options: AgentOptions): Settings {
  checkOptions(options, Object.keys(RULES), 'Agent');
  const settings: Record<string, unknown> = { ...DEFAULTS };
  for (const [option, [test, expected]] of Object.entries(RULES)) {
    const given: unknown = Reflect.get(options, option);
    if (given !== undefined) settings[option] = given;
    if (!test(settings[option] as never))
      throw new ConfigError(`Agent: \`${option}\` must be ${expected}.`);
  }
  return settings as Settings;
}
