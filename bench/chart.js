const LABELS = 270;
const PANEL = 210;
const BAR = 150;
const ROW = 28;
const TOP = 66;

/** One panel of bars for each workload, on one logarithmic scale that starts at the floor. */
export function drawChart(workloads, rows) {
  const largest = Math.max(...rows.flatMap(({ runs }) => runs.map(({ ratio }) => ratio)));
  const text = (x, y, words, extra = '') => `<text x="${x}" y="${y}" ${extra}>${words}</text>`;
  const parts = [
    text(
      16,
      26,
      'CPU time of one tool call, as a multiple of hand-written code (log scale; shorter is better)',
      'font-weight="600"',
    ),
    ...workloads.map((name, column) =>
      text(LABELS + column * PANEL, TOP - 10, name, 'fill="#57606a"'),
    ),
  ];
  rows.forEach(({ label, runs }, row) => {
    const y = TOP + row * ROW;
    parts.push(
      text(
        LABELS - 12,
        y + 14,
        label.replace(/[*`]/g, ''),
        `text-anchor="end" font-weight="${row === 0 ? 600 : 400}"`,
      ),
    );
    runs.forEach(({ ratio }, column) => {
      const x = LABELS + column * PANEL;
      const width = Math.max(2, Math.round((BAR * Math.log(ratio)) / Math.log(largest)));
      parts.push(
        `<rect x="${x}" y="${y}" width="${width}" height="19" rx="2" fill="${row === 0 ? '#4f46e5' : '#afb8c1'}"/>`,
      );
      parts.push(text(x + width + 6, y + 14, `${ratio.toFixed(ratio < 10 ? 1 : 0)}×`));
    });
  });
  const size = `width="${LABELS + workloads.length * PANEL}" height="${TOP + rows.length * ROW + 12}"`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="system-ui, sans-serif" font-size="13" fill="#1f2328">`,
    `<rect ${size} rx="6" fill="#fff"/>`,
    ...parts,
    '</svg>\n',
  ].join('\n');
}
