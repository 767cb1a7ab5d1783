/** What all the parts that are written the same have in common. */
export interface Sameness {
  id: number;
  /** About how long the part is as JSON, with all that it holds. */
  chars: number;
}

/**
 * Gives a function that returns one object for all equal parts of a tree. It looks at each part
 * once, however often the tree holds it. `mapParts` copies a part with those inside it replaced.
 */
export function samenessFinder<Part extends object>(
  mapParts: (part: Part, replace: (inner: Part) => never) => unknown,
): (part: Part) => Sameness {
  const byPart = new Map<Part, Sameness>();
  const byText = new Map<string, Sameness>();
  const find = (part: Part): Sameness => {
    let found = byPart.get(part);
    if (found) return found;
    let held = 0;
    const outline = mapParts(part, (inner) => {
      const { id, chars } = find(inner);
      held += chars - String(id).length;
      return id as never;
    });
    const text = JSON.stringify(outline);
    found = byText.get(text) ?? { id: byText.size, chars: text.length + held };
    byText.set(text, found);
    byPart.set(part, found);
    return found;
  };
  return find;
}
