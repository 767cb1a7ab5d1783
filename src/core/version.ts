/** This package's version. A bundle has no package.json to read it from, so a test keeps the two equal. */
export const VERSION = '0.3.0';
