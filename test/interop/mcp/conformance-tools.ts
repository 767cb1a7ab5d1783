// The tools that the conformance suite's scenarios ask a server to have.
import { setTimeout as delay } from 'node:timers/promises';
import { defineTool, ToolError, toolOutput, type DurableContext, type ToolContext } from 'decotool';

export const IMAGE = {
  type: 'image',
  mimeType: 'image/png',
  data: 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==',
} as const;
export const AUDIO = {
  type: 'audio',
  mimeType: 'audio/wav',
  data: 'UklGRiQAAABXQVZFZm10IBAAAAABAAEAQB8AAIA+AAACABAAZGF0YQAAAAA=',
} as const;
export const RESOURCE = {
  uri: 'test://embedded-resource',
  mimeType: 'text/plain',
  text: 'Embedded.',
};

const CONTACT = {
  $schema: 'https://json-schema.org/draft/2020-12/schema',
  type: 'object',
  $defs: {
    address: {
      $anchor: 'addressDef',
      type: 'object',
      properties: { street: { type: 'string' }, city: { type: 'string' } },
    },
  },
  properties: {
    name: { type: 'string' },
    address: { $ref: '#/$defs/address' },
    contactMethod: { type: 'string', enum: ['phone', 'email'] },
    phone: { type: 'string' },
    email: { type: 'string' },
  },
  allOf: [{ anyOf: [{ required: ['phone'] }, { required: ['email'] }] }],
  if: { properties: { contactMethod: { const: 'phone' } }, required: ['contactMethod'] },
  // oxlint-disable-next-line unicorn/no-thenable -- a keyword of JSON Schema
  then: { required: ['phone'] },
  else: { required: ['email'] },
  additionalProperties: false,
};

const RUNS: Record<string, (args: unknown, context: ToolContext) => unknown> = {
  test_simple_text: () => 'This is a simple text response for testing.',
  test_image_content: () => toolOutput(IMAGE),
  test_audio_content: () => toolOutput(AUDIO),
  test_embedded_resource: () => toolOutput({ type: 'resource', ...RESOURCE }),
  test_multiple_content_types: () => toolOutput('Mixed:', IMAGE, { type: 'resource', ...RESOURCE }),
  test_error_handling: () => Promise.reject(new ToolError('BROKEN', 'It fails on purpose.')),
  test_tool_with_progress: async (_, context) => {
    for (const progress of [0, 50, 100]) {
      context.progress({ progress, total: 100 });
      await delay(50);
    }
    return 'Done.';
  },
};

export const conformanceTools = [
  ...Object.entries(RUNS).map(([name, run]) =>
    defineTool({ name, description: 'For a scenario.', run }),
  ),
  defineTool({
    name: 'json_schema_2020_12_tool',
    description: 'Save a contact.',
    parameters: CONTACT,
    run: () => 'Saved.',
  }),
];

const form = (properties: Record<string, object>) => ({
  type: 'object' as const,
  properties,
  required: Object.keys(properties),
});
const TEXT = { type: 'string' };
const NAME = form({ name: TEXT });
const CONFIRM = { type: 'object' as const, properties: { confirm: { type: 'boolean' } } };
const titled = (...values: string[]) =>
  values.map((value) => ({ const: value, title: `The ${value}` }));

const FORMS = {
  test_elicitation: form({ username: TEXT, email: TEXT }),
  test_elicitation_sep1034_defaults: form({
    name: { type: 'string', default: 'John Doe' },
    age: { type: 'integer', default: 30 },
    score: { type: 'number', default: 95.5 },
    status: { type: 'string', enum: ['active', 'inactive', 'pending'], default: 'active' },
    verified: { type: 'boolean', default: true },
  }),
  test_elicitation_sep1330_enums: form({
    untitledSingle: { type: 'string', enum: ['option1', 'option2', 'option3'] },
    titledSingle: { type: 'string', oneOf: titled('value1', 'value2') },
    legacyEnum: { type: 'string', enum: ['opt1', 'opt2'], enumNames: ['One', 'Two'] },
    untitledMulti: { type: 'array', items: { type: 'string', enum: ['option1', 'option2'] } },
    titledMulti: { type: 'array', items: { anyOf: titled('value1', 'value2') } },
  }),
  test_input_required_result_elicitation: NAME,
};

type Run = (args: Record<string, unknown>, job: DurableContext) => Promise<unknown>;

function job(name: string, run: Run, background = false) {
  const parameters = { type: 'object' as const, additionalProperties: true };
  return defineTool({
    name,
    description: 'For a scenario.',
    parameters,
    durable: true,
    background,
    run,
  });
}

/** The tools of the scenarios on elicitation and tasks. */
export const waitingTools = [
  ...Object.entries(FORMS).map(([name, schema]) =>
    job(name, (_, { ask }) => ask('form', { question: 'Please fill this in.', schema })),
  ),
  defineTool({
    name: 'greet',
    description: 'For a scenario.',
    parameters: NAME,
    run: ({ name }) => `Hello, ${String(name)}!`,
  }),
  job('slow_compute', ({ seconds }, { sleep }) => sleep('work', Number(seconds) * 1000), true),
  job('failing_job', () => Promise.reject(new ToolError('BROKEN', 'It fails on purpose.')), true),
  job('protocol_error_job', () => Promise.reject(new Error('It throws on purpose.')), true),
  job(
    'confirm_delete',
    (_, { ask }) => ask('sure', { question: 'Delete?', schema: CONFIRM }),
    true,
  ),
  job(
    'multi_input',
    (_, { ask }) => {
      const schema = { ...CONFIRM, additionalProperties: true };
      return Promise.all(['a', 'b'].map((name) => ask(name, { question: `${name}?`, schema })));
    },
    true,
  ),
  job('test_tool_with_task', async (_, { ask, sleep }) => {
    const answer = await ask('name', { question: 'Your name?', schema: NAME });
    await sleep('work', 500);
    return answer;
  }),
];
