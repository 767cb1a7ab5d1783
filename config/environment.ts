/** Where the example keeps its databases. */
export const DATA_FOLDER = process.env['NETSHOP_DATA'] || '.decotool';

/** The shop's clock. `npm start` stops it with NETSHOP_NOW, so that every tour reads the same. */
export function now(): Date {
  return new Date(process.env['NETSHOP_NOW'] || Date.now());
}
