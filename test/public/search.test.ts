import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { defineTool, ToolManager, type Embed } from 'decotool';
import { expect, test } from 'vitest';
import { readDeclarations } from './bfcl-data.js';

const questions = readDeclarations(join(process.env.PUBLIC_DATA!, 'bfcl'));
// A name that is declared several times keeps its first declaration.
const catalogue = questions
  .filter(({ name }, at) => questions.findIndex((other) => other.name === name) === at)
  .map(({ name, description, parameters }) =>
    defineTool({ name, description, parameters, run() {} }),
  );

/** The share of the questions whose tool is among the first five matches. */
async function recall(embed?: Embed): Promise<number> {
  const errors: unknown[] = [];
  const onError = (error: unknown) => errors.push(error);
  const tools = await ToolManager.create({ tools: catalogue, search: { embed }, onError });
  // On a slow machine, a search may stop waiting while the tools are being embedded.
  for (let tries = 0; tries === 0 || (errors.splice(0).length > 0 && tries < 20); tries++)
    await tools.searchTools('start');
  let found = 0;
  for (const { name, question } of questions) {
    if ((await tools.searchTools(question)).some((match) => match.name === name)) found++;
  }
  expect(errors).toEqual([]);
  console.log(`recall@5: ${found} of ${questions.length} questions, ${catalogue.length} tools`);
  return found / questions.length;
}

test('a search by words finds the tool for 91% of the questions', async () => {
  expect([catalogue.length, questions.length]).toEqual([505, 858]);
  expect(await recall()).toBeGreaterThanOrEqual(0.91);
});

// The suite's script installs Transformers.js and names its folder.
const { TRANSFORMERS_FOLDER } = process.env;

test.runIf(TRANSFORMERS_FOLDER)('with all-MiniLM-L6-v2 it finds the tool for 93%', async () => {
  const entry = join(TRANSFORMERS_FOLDER!, 'dist/transformers.node.mjs');
  const { pipeline } = await import(pathToFileURL(entry).href);
  const model = await pipeline('feature-extraction', 'Xenova/all-MiniLM-L6-v2');
  const embed: Embed = async (texts) => {
    const vectors: number[][] = [];
    for (const text of texts) vectors.push((await model(text, { pooling: 'mean' })).tolist()[0]);
    return vectors;
  };
  expect(await recall(embed)).toBeGreaterThanOrEqual(0.93);
});
