// llama.cpp takes tools that its chat template has no place for, and the model never sees them.
import { within } from '../../network/within.js';
import type { Endpoint } from './endpoint.js';
import type { Inspect } from './exchange.js';
import { fieldsOf, textOf, type Fields } from './wire.js';

const PATIENCE_MS = 3000;
/** A build's number and its commit. */
const LLAMA_FINGERPRINT = /^b\d+-\w+$/;

interface RealClient {
  get(url: string, options: object): PromiseLike<unknown>;
}

/** Asks a server that shows itself to be llama.cpp, once, whether it can call tools. */
export function checkForTools(
  endpoint: Endpoint,
  model: string,
  report: (message: string) => void,
): Inspect {
  let checked: Promise<void> | undefined;
  const check = async (): Promise<void> => {
    // A proxy may hide the page, which says nothing about tools.
    const props = await readProps(endpoint, model).catch(() => undefined);
    if (fieldsOf(fieldsOf(props).chat_template_caps).supports_tools !== false) return;
    report(
      `${endpoint.label} can't call tools: llama.cpp says \`supports_tools: false\` for its chat template. ` +
        "The model doesn't see your tools, so it may make up what they would give. Serve a model " +
        'that was trained to call tools, or start llama-server with a --chat-template-file that lists them.',
    );
  };
  return async (headers, first) => {
    if (isLlamaCpp(headers, first)) await (checked ??= check());
  };
}

/** A proxy replaces the header, but not the body. */
function isLlamaCpp(headers: Headers, { system_fingerprint: build, timings }: Fields): boolean {
  return (
    headers.get('server') === 'llama.cpp' || LLAMA_FINGERPRINT.test(textOf(build)) || !!timings
  );
}

async function readProps({ client, label }: Endpoint, model: string): Promise<unknown> {
  const url = `${label.replace(/\/v1$/, '')}/props`;
  const options = { query: { model }, maxRetries: 0, signal: AbortSignal.timeout(PATIENCE_MS) };
  return within(PATIENCE_MS, (client as unknown as RealClient).get(url, options));
}
