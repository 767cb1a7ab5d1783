import { clip, printable } from '../core/text.js';

const GAP = '  ';
const NARROWEST_LAST_COLUMN = 30;

/** Lays rows out in columns, one line each. With a `width`, the last column is cut to fit it. */
export function table(rows: string[][], width = Infinity): string {
  const cells = rows.map((row) => row.map(oneLine));
  const widths = (cells[0] ?? [])
    .slice(0, -1)
    .map((_, column) => cells.reduce((widest, row) => Math.max(widest, row[column]!.length), 0));
  return cells
    .map((row) => {
      const start = widths.map((size, column) => row[column]!.padEnd(size) + GAP).join('');
      const room = Math.max(width - start.length, NARROWEST_LAST_COLUMN);
      return `${(start + clip(row.at(-1)!, room)).trimEnd()}\n`;
    })
    .join('');
}

function oneLine(text: string): string {
  return printable(text).replace(/[\n\t]+/g, ' ');
}
