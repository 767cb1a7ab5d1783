// JSDoc types are respelled as TypeScript, so that one reader serves both languages. A comment
// must not stop a program, so one that can't be parsed is reported only by a tool that needs it.
import { isDoc } from './doc-comment.js';
import { parseDoc, type DocTag } from './parse-doc.js';
import { tryParse, type Source } from './source.js';

/** A file's `@typedef` and `@import` tags, each as a TypeScript statement. */
export function jsdocDeclarations(source: Source): Source[] {
  return source.comments
    .filter((comment) => isDoc(comment) && /@(typedef|import)\b/.test(comment.value))
    .flatMap((comment) => {
      const { tags } = parseDoc(comment);
      return tags.flatMap((tag, index) => {
        if (tag.tag === 'import') return `import type ${tag.text}`;
        if (tag.tag !== 'typedef') return [];
        const next = tags.findIndex((later, at) => at > index && later.tag === 'typedef');
        const members = tags
          .slice(index, next === -1 ? undefined : next)
          .filter((member) => member.tag === 'property');
        return `export type ${tag.name} = ${spell(tag.type ?? 'Object', members, '')}`;
      });
    })
    .flatMap((text) => tryParse('ts', source.file, text) ?? []);
}

/** A tag's type as `type T = …`. Tags such as `@param options.limit` give it its fields. */
export function jsdocType(source: Source, tag: DocTag, siblings: DocTag[]): Source | undefined {
  return tryParse(
    'ts',
    source.file,
    `type T = ${spell(tag.type ?? 'any', siblings, `${tag.name}.`)}`,
  );
}

function spell(type: string, tags: DocTag[], prefix: string): string {
  const isList = /^(object\[\]|array(\.?<object>)?)$/i.test(type);
  const start = isList ? prefix.replace(/\.$/, '[].') : prefix;
  const members = tags.filter(
    ({ name }) => name.startsWith(start) && /^[^.]+$/.test(name.slice(start.length)),
  );
  if (members.length === 0 || !(isList || /^object=?$/i.test(type))) return respell(type);
  const fields = members.map((member) => {
    const name = JSON.stringify(member.name.slice(start.length)) + (member.optional ? '?' : '');
    const fieldType = spell(member.type ?? 'any', tags, `${member.name}.`);
    return `/** ${member.text} */ ${name}: ${fieldType};`;
  });
  return `{ ${fields.join('\n')} }${isList ? '[]' : ''}${type.endsWith('=') ? ' | undefined' : ''}`;
}

/** Rewrites the forms that only Closure-style JSDoc has. */
function respell(written: string): string {
  const type = written.trim();
  if (type === '*' || type === '?') return 'any';
  if (type.endsWith('=')) return `(${respell(type.slice(0, -1))}) | undefined`;
  if (type.startsWith('?')) return `(${respell(type.slice(1))}) | null`;
  if (type.endsWith('?')) return `(${respell(type.slice(0, -1))}) | null`;
  if (type.startsWith('!')) return respell(type.slice(1));
  return type
    .split(/('[^']*'|"[^"]*")/)
    .map((part, index) =>
      index % 2 === 1
        ? part
        : part
            .replaceAll('.<', '<')
            .replace(/\bObject</g, 'Record<')
            .replace(/\*(?=\s*[>,[])/g, 'any'),
    )
    .join('');
}
