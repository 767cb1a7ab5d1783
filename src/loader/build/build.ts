import { existsSync, realpathSync } from 'node:fs';
import { mkdir, readFile, rm, stat, writeFile } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { ConfigError, isConfigError, messageOf } from '../../core/errors.js';
import { tryParseJson } from '../../core/json.js';
import { BUILT_MARK, isInside, isScript } from '../file-kinds.js';
import { isCompiledTwin, isSource, listFiles } from '../find-files.js';
import { readText } from '../read-text.js';
import { buildFile } from './build-file.js';
import { Layout } from './layout.js';

export interface Build {
  /** The paths of the modules. */
  modules: string[];
  warnings: string[];
}

/**
 * Compiles a folder, and the project's files that it imports, into JavaScript that needs no loader.
 * Nothing is written unless every file compiles.
 */
export async function build(sourcePath: string, outPath: string): Promise<Build> {
  try {
    return await buildFolder(realPath(sourcePath), realPath(outPath), process.cwd());
  } catch (cause) {
    if (isConfigError(cause) || !(cause as NodeJS.ErrnoException).syscall) throw cause;
    throw new ConfigError(`${sourcePath} can't be built into ${outPath}: ${messageOf(cause)}`, {
      cause,
    });
  }
}

async function buildFolder(source: string, out: string, root: string): Promise<Build> {
  if (!existsSync(source) || !(await stat(source)).isDirectory()) {
    throw new ConfigError(
      `There is no folder at ${source}. Name the folder that holds the toolsets.`,
    );
  }
  if (isInside(out, source)) {
    throw new ConfigError(
      `The output folder ${out} holds the source. Give --out a folder of its own.`,
    );
  }
  const layout = new Layout(source, out);
  for (const file of sourcesIn(source, out)) layout.place(realpathSync(file), file);
  if (layout.targets.size === 0) {
    throw new ConfigError(`${source} has no TypeScript or JavaScript files to build.`);
  }

  const writes = new Map<string, string | Buffer>();
  const sources = new Map<string, string>();
  const warnings = new Set<string>();
  for (const [file, target] of layout.targets) {
    const rival = sources.get(target);
    if (rival)
      throw new ConfigError(`${rival} and ${file} would both become ${target}. Rename one.`);
    sources.set(target, file);
    const built = buildFile(file, layout, root);
    for (const [path, content] of built.writes) writes.set(path, content);
    for (const warning of built.warnings) warnings.add(warning);
  }
  const clash = [...writes.keys()].find((path) => layout.targets.has(path));
  if (clash)
    throw new ConfigError(
      `The build would overwrite its own input, ${clash}. Choose another --out.`,
    );

  const earlier = existsSync(out) ? listFiles(out, () => false) : [];
  const leftOver = earlier
    .map((path) => join(out, path))
    .filter((path) => isScript(path) && !writes.has(path));
  if (!(await isModuleFolder(out)))
    writes.set(moduleManifest(out, leftOver), '{ "type": "module" }\n');

  for (const [path, content] of writes) {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, content);
  }
  await removeOrphans(leftOver, root);
  return { modules: [...sources.keys()], warnings: [...warnings] };
}

function sourcesIn(source: string, out: string): string[] {
  const found = listFiles(source, (name) => /^__\w+__$/.test(name));
  const files = new Set(found.filter(isSource).map((path) => join(source, path)));
  return [...files].filter(
    (file) => !isInside(out, file) && !isCompiledTwin(file, files) && !sourceOfBuilt(file),
  );
}

/** A toolset that was deleted must not live on in the output, where discovery would find it. */
async function removeOrphans(files: string[], root: string): Promise<void> {
  for (const file of files) {
    const source = sourceOfBuilt(file);
    if (!source || existsSync(resolve(root, source))) continue;
    await rm(file);
    await rm(`${file}.map`, { force: true });
  }
}

/** The source that an earlier build made this file from. */
function sourceOfBuilt(file: string): string | undefined {
  const mark = readText(file)
    .split('\n', 2)
    .find((line) => line.startsWith(BUILT_MARK));
  return mark && /"(.*)"/.exec(mark)?.[1];
}

async function isModuleFolder(folder: string): Promise<boolean> {
  const manifest = await readFile(join(folder, 'package.json'), 'utf8').catch(() => undefined);
  if (manifest !== undefined)
    return (tryParseJson(manifest) as { type?: unknown } | undefined)?.type === 'module';
  return folder !== dirname(folder) && isModuleFolder(dirname(folder));
}

/** Where to declare the output an ES module, if that changes the meaning of no other file. */
function moduleManifest(out: string, leftOver: string[]): string {
  const manifest = join(out, 'package.json');
  const other = existsSync(manifest)
    ? manifest
    : leftOver.find((file) => file.endsWith('.js') && !sourceOfBuilt(file));
  if (!other) return manifest;
  throw new ConfigError(
    `The output is ES modules, but ${other} makes ${out} a CommonJS folder. Give --out a folder of its own.`,
  );
}

/** A path with its links resolved, as far as it exists. */
function realPath(path: string): string {
  const full = resolve(path);
  return existsSync(full) ? realpathSync(full) : join(realPath(dirname(full)), basename(full));
}
