// Packages that few programs need, and that must load without waiting. This file is CommonJS because
// a bundler follows a plain `require`, and doesn't follow one that `createRequire` made.

const loadAjv = (): unknown => require('ajv/dist/2020.js');
const loadAjvFormats = (): unknown => require('ajv-formats/dist/formats.js');
const loadClassTransformer = (): unknown => require('class-transformer');

/** The storages of class-transformer's ES builds. Only a bundler can load those, or give them to an app. */
function loadTransformerStorages(): object[] {
  try {
    return [
      require('class-transformer/esm5/storage.js').defaultMetadataStorage,
      require('class-transformer/esm2015/storage.js').defaultMetadataStorage,
    ];
  } catch {
    return [];
  }
}

/** Zod is optional, so this one is kept from bundlers, which would warn every project that lacks it. */
function loadZodCore(): unknown {
  const { createRequire } = require('node:module') as typeof import('node:module');
  const optional = createRequire(__filename);
  return optional(optional.resolve('zod/v4/core', { paths: [__dirname, process.cwd()] }));
}

export = { loadAjv, loadAjvFormats, loadClassTransformer, loadTransformerStorages, loadZodCore };
