import { type Plan, resolved, type Scalar, takes } from './plan.js';

/** A required key whose value tells a union's objects apart. */
export interface Discriminator {
  key: string;
  options: Map<Scalar, Plan>;
}

export function discriminatorOf(options: readonly Plan[]): Discriminator | undefined {
  const objects = options.filter((option) => takes(option, 'object'));
  const first = objects.length > 1 ? resolved(objects[0]!) : undefined;
  if (first?.kind !== 'object') return undefined;
  for (const { key } of first.fields) {
    const byTag = optionsByTag(objects, key);
    if (byTag) return { key, options: byTag };
  }
  return undefined;
}

function optionsByTag(objects: readonly Plan[], key: string): Map<Scalar, Plan> | undefined {
  const byTag = new Map<Scalar, Plan>();
  for (const option of objects) {
    const object = resolved(option);
    const field = object.kind === 'object' ? object.fields.find((f) => f.key === key) : undefined;
    const tags = field?.required && !field.transform ? resolved(field.plan) : undefined;
    if (tags?.kind !== 'enum' || tags.values.some((tag) => byTag.has(tag))) return undefined;
    for (const tag of tags.values) byTag.set(tag, option);
  }
  return byTag;
}
