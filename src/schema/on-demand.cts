// Packages that few programs need, and that must load without waiting. This file is CommonJS because
// a bundler follows a plain `require`, and doesn't follow one that `createRequire` made.

export = {
  ajv: (): unknown => require('ajv/dist/2020.js'),
  ajvFormats: (): unknown => require('ajv-formats/dist/formats.js'),
  classTransformer: (): unknown => require('class-transformer'),
};
