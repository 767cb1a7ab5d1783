import { test } from 'vitest';
import { PAGES, readExamples } from './doc-examples.js';
import { DocProject } from './doc-project.js';

const pages = PAGES.filter((page) => !page.startsWith('docs/guide/')).filter((page) =>
  readExamples(page).some(({ title, run, language }) => title || run || language === 'ts'),
);

test.for(pages)(
  'the examples of %s type-check, run, and print what it says',
  { timeout: 180_000 },
  async (page) => {
    const examples = readExamples(page);
    const project = new DocProject();
    for (const { title, code } of examples) if (title) project.write(title, code);
    await project.checkTypes(examples);
    for (const example of examples) if (example.run) await project.run(example);
  },
);
