/** The lines from `from` up to, but not including, `to`. */
export interface Span {
  from: number;
  to: number;
}

/** Past this many added and removed lines, the rest is taken as one change. */
const MOST_EDITS = 600;

/** The last of a chain of added and removed lines, and how far both texts agree after it. */
interface Path {
  a: number;
  b: number;
  edit?: { a: Span; b: Span; earlier: Path };
}

/** The stretches in which two texts differ, in order, by Myers' algorithm. */
export function changedStretches(a: string[], b: string[]): [Span, Span][] {
  const slide = (path: Path): Path => {
    while (path.a < a.length && a[path.a] === b[path.b])
      [path.a, path.b] = [path.a + 1, path.b + 1];
    return path;
  };
  const edited = (earlier: Path, toA: number, toB: number): Path => {
    const edit = { a: { from: earlier.a, to: toA }, b: { from: earlier.b, to: toB }, earlier };
    return slide({ a: toA, b: toB, edit });
  };
  const isDone = (path: Path | undefined): boolean => path?.a === a.length && path.b === b.length;

  // After each round, the furthest path for each number of lines removed.
  let paths: (Path | undefined)[] = [slide({ a: 0, b: 0 })];
  while (!paths.some(isDone) && paths.length <= MOST_EDITS) {
    paths = [...paths, undefined].map((adding, removed, earlier) => {
      const removing = earlier[removed - 1];
      const canAdd = adding && adding.b < b.length;
      if (removing && removing.a < a.length && (!canAdd || removing.a >= adding.a))
        return edited(removing, removing.a + 1, removing.b);
      return canAdd ? edited(adding, adding.a, adding.b + 1) : undefined;
    });
  }
  const [furthest] = paths
    .filter((path) => path !== undefined)
    .sort((x, y) => y.a + y.b - x.a - x.b);
  const last = isDone(furthest) ? furthest! : edited(furthest!, a.length, b.length);

  const stretches: [Span, Span][] = [];
  for (let { edit } = last; edit; edit = edit.earlier.edit) {
    const later = stretches.at(-1);
    if (later?.[0].from !== edit.a.to) stretches.push([edit.a, edit.b]);
    else [later[0].from, later[1].from] = [edit.a.from, edit.b.from];
  }
  return stretches.reverse();
}
