/** The places of the `count` highest scores above zero, best first. A tie goes to the earlier place. */
export function bestPlaces(
  scores: ArrayLike<number>,
  count: number,
  isWanted: (place: number) => boolean = () => true,
): number[] {
  const best: number[] = [];
  let least = 0;
  for (let place = 0; place < scores.length; place++) {
    const score = scores[place]!;
    if (!(score > least) || !isWanted(place)) continue;
    best.splice(best.findLastIndex((other) => scores[other]! >= score) + 1, 0, place);
    if (best.length > count) best.pop();
    if (best.length === count) least = scores[best.at(-1)!]!;
  }
  return best;
}
