import type { Config, Model } from '../../index.js';
import { ConfigError } from '../../core/errors.js';
import { writeNote } from '../output.js';

const DEFAULT_MODEL = 'gpt-5.4-mini';

const NO_MODEL = `No model is configured. Put one of these in .env or the environment.

For OpenAI:
  OPENAI_API_KEY=<your key>
  OPENAI_MODEL=${DEFAULT_MODEL}

For a local server, such as Ollama, llama.cpp or vLLM (no key is needed):
  OPENAI_BASE_URL=http://localhost:11434/v1
  OPENAI_MODEL=<a model that the server has>

Or set agent.model in config/decotool.config.ts.`;

/** The configuration's model, or else the one that the environment names. */
export async function chooseModel(config: Config): Promise<Model> {
  if (config.agent?.model) return config.agent.model;
  const { OPENAI_API_KEY, OPENAI_BASE_URL, OPENAI_MODEL } = process.env;
  if (!OPENAI_API_KEY?.trim() && !OPENAI_BASE_URL?.trim()) throw new ConfigError(NO_MODEL);
  if (OPENAI_BASE_URL?.trim() && !OPENAI_MODEL?.trim()) {
    writeNote(`OPENAI_MODEL isn't set, so the server is asked for ${DEFAULT_MODEL}.`);
  }
  const { OpenAIModel } = await import('../../adapters/openai/index.js');
  return new OpenAIModel({ model: OPENAI_MODEL?.trim() || DEFAULT_MODEL, stream: true });
}
