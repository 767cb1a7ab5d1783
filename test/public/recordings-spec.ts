import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv2020 } from 'ajv/dist/2020.js';

const SCHEMAS = { chat: 'CreateChatCompletionRequest', responses: 'CreateResponse' };

// Its `oneOf` branches overlap, so that even a plain user message matches two of them.
const text = readFileSync(join(process.env.PUBLIC_DATA!, 'openai-openapi/openapi.json'), 'utf8');
const { components } = JSON.parse(text.replaceAll('"oneOf":', '"anyOf":'), (key, value) =>
  // These leftovers of older drafts stop Ajv, and no request here depends on them.
  ['nullable', '$recursiveAnchor', '$recursiveRef'].includes(key) ? undefined : value,
);
const ajv = new Ajv2020({
  strict: false,
  validateFormats: false,
  validateSchema: false,
  code: { optimize: false },
});
ajv.addSchema({ components }, 'openai');

/** What OpenAI's specification has against a request's body. */
export function specErrors(api: keyof typeof SCHEMAS, body: unknown): unknown[] {
  const validate = ajv.getSchema(`openai#/components/schemas/${SCHEMAS[api]}`)!;
  return validate(body) ? [] : validate.errors!;
}
