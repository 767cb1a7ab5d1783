import type { Issue } from './protocol.js';

/** Writes each issue under its field, or under the nearest group that the form has. */
export function markIssues(form: Element, issues: Issue[]): void {
  const fields = [...form.querySelectorAll<HTMLElement>('.field')];
  const fieldOf = ({ path }: Issue): HTMLElement | undefined =>
    fields.findLast(({ dataset }) =>
      ['.', '['].some((next) => `${path}.`.startsWith(dataset.path + next)),
    );
  const found = Map.groupBy(issues, fieldOf);
  for (const field of fields) {
    const lines = found
      .get(field)
      ?.map(({ path, text }) => (path === field.dataset.path ? text : `${path}: ${text}`));
    mark(field, lines?.join('\n') ?? '');
  }
}

/** Takes the mark off a field that is being corrected, and off the groups around it. */
export function clearIssues(changed: Element): void {
  for (
    let field = changed.closest('.field');
    field;
    field = field.parentElement!.closest('.field')
  ) {
    mark(field, '');
  }
}

function mark(field: Element, text: string): void {
  field.querySelector(':scope > .issue')!.textContent = text;
  field.querySelector(':scope > .control > *')!.ariaInvalid = text ? 'true' : null;
}
