import { type Plan, resolved, type Scalar, takes } from './plan.js';

/** A required key whose value tells a union's objects apart. */
export interface Discriminator {
  key: string;
  /** The objects that have each tag. */
  options: Map<Scalar, Plan[]>;
  /** No two objects share a tag. */
  isExact: boolean;
}

/** The key that tells all the objects apart, or else the first that splits them into groups. */
export function discriminatorOf(options: readonly Plan[]): Discriminator | undefined {
  const objects = options.filter((option) => takes(option, 'object'));
  const first = objects.length > 1 ? resolved(objects[0]!) : undefined;
  if (first?.kind !== 'object') return undefined;
  let partial: Discriminator | undefined;
  for (const { key } of first.fields) {
    const byTag = optionsByTag(objects, key);
    const groups = new Set(byTag?.values()).size;
    if (groups === objects.length) return { key, options: byTag!, isExact: true };
    if (groups > 1) partial ??= { key, options: byTag!, isExact: false };
  }
  return partial;
}

/** Objects may have the same tags, but not only some of the same. */
function optionsByTag(objects: readonly Plan[], key: string): Map<Scalar, Plan[]> | undefined {
  const byTag = new Map<Scalar, Plan[]>();
  const groups = new Map<string, Plan[]>();
  for (const option of objects) {
    const object = resolved(option);
    const field = object.kind === 'object' ? object.fields.find((f) => f.key === key) : undefined;
    const isPlain = field?.required && !field.transform && !field.condition;
    const tags = isPlain ? resolved(field.plan) : undefined;
    if (tags?.kind !== 'enum') return undefined;
    const text = JSON.stringify(tags.values);
    const group = groups.get(text) ?? [];
    if (group.length === 0 && tags.values.some((tag) => byTag.has(tag))) return undefined;
    group.push(option);
    groups.set(text, group);
    for (const tag of tags.values) byTag.set(tag, group);
  }
  return byTag;
}
