import { recordDescription } from './metadata.js';
import { requireExperimentalDecorators } from './placement.js';

/** Tells the model what a field of an argument class is for. It wins over a doc comment. */
export function Describe(text: string): PropertyDecorator {
  return (target, field) => {
    requireExperimentalDecorators('@Describe', field);
    recordDescription(target, String(field), text);
  };
}
