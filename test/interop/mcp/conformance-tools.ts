// The tools that the conformance suite's scenarios ask a server to have.
import { setTimeout as delay } from 'node:timers/promises';
import { defineTool, ToolError, toolOutput, type ToolContext } from 'decotool';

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
