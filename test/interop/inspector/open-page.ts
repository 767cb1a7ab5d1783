// Opens the page in a browser, on an inspector of the test's own or one that its file shares.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Browser, Locator, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, inject, onTestFinished } from 'vitest';
import { DevServer } from '../../inspector/dev-server.js';
import { LIBRARY } from '../../inspector/library.js';
import { launchChromium } from '../chromium.js';

type Files = Record<string, string>;

/** Real time, in which the page can hear from its server and draw. */
const MOMENT_MS = 150;

let folder: string;
let browser: Browser;
let shared: { folder: string; dev: DevServer } | undefined;
export let dev: DevServer;
export let page: Page;

export function save(name: string, text: string): void {
  mkdirSync(dirname(join(folder, name)), { recursive: true });
  writeFileSync(join(folder, name), text);
}

/** Runs a module's text in the project, in a process of its own. */
export function runScript(text: string, argument: string): void {
  execFileSync(process.execPath, ['--input-type=module', '-e', text, argument], { cwd: folder });
}

export const button = (name: string) => page.getByRole('button', { name, exact: true });
export const field = (name: string) => page.getByLabel(name, { exact: true });
export const tab = (name: string) => page.getByRole('tab', { name });
export const timeline = () => page.getByRole('region', { name: 'Timeline' }).getByRole('listitem');
export const shows = (label: string, text: string) =>
  field(label).filter({ hasText: text }).waitFor();

/** Does something that starts a call, and gives what the model would read. */
export async function resultOf(action: () => Promise<unknown>): Promise<string | null> {
  const earlier = await timeline().count();
  await action();
  await timeline().nth(earlier).waitFor();
  await timeline().first().locator('[aria-current=true]', { hasNotText: 'Running' }).waitFor();
  return field('The model reads').textContent();
}

export async function run(
  tool: string,
  values: Record<string, string> = {},
): Promise<string | null> {
  await button(tool).click();
  for (const [name, value] of Object.entries(values)) await field(name).fill(value);
  return resultOf(() => button('Run').click());
}

export const read = (name: string) => readFileSync(join(folder, name), 'utf8');

/** Adds files to the project, and waits for the page to have the reloaded tools. */
export async function load(files: Files): Promise<void> {
  await dev.reloadAfter(() => Object.entries(files).forEach(([name, text]) => save(name, text)));
  await page.getByRole('status').filter({ hasText: 'reload' }).waitFor();
}

/** Moves the mouse to something, once it can be clicked. */
export async function pointAt(target: Locator): Promise<void> {
  await target.and(page.locator(':not([aria-disabled=true])')).waitFor();
  await target.hover();
}

/** Lets time go by for the page. All but the last moment is skipped on its clock. */
export async function pass(ms: number): Promise<void> {
  if (ms > MOMENT_MS) await page.clock.runFor(ms - MOMENT_MS);
  await page.waitForTimeout(Math.min(ms, MOMENT_MS));
}

/** A person's click, wherever the mouse is. The button stays down for a while. */
export async function press({ holdMs = 80, clickCount = 1 } = {}): Promise<void> {
  await page.mouse.down({ clickCount });
  await pass(holdMs);
  await page.mouse.up({ clickCount });
}

/** Two clicks on one spot, far enough apart for the page to have changed in between. */
export async function doubleClick(target: Locator, gapMs = 250): Promise<void> {
  await pointAt(target);
  await press();
  await pass(gapMs);
  await press({ clickCount: 2 });
}

/** The tools of the calls so far. A call that the page makes last shows that no other is on its way. */
export async function calledSoFar(): Promise<string[]> {
  await pass(600);
  await run('blurb');
  return (await dev.status()).calls.map(({ tool }) => tool).slice(0, -1);
}

/** Opens the page on a new inspector, whose project is the library and these files. */
export async function openFresh(files: Files = {}): Promise<void> {
  const server = await startInspector(files);
  onTestFinished(() => stop(server));
  await openPage();
}

/** The same, on the one inspector that a test file shares. Earlier tests' calls are in its timeline. */
export async function openShared(files: Files): Promise<void> {
  shared ??= { dev: await startInspector(files), folder };
  ({ dev, folder } = shared);
  await openPage();
}

beforeAll(async () => void (browser = await launchChromium()));

afterAll(async () => {
  await browser?.close();
  if (shared) await stop(shared.dev);
});

async function stop({ child }: DevServer): Promise<void> {
  if (child.kill('SIGINT')) await once(child, 'close');
}

async function startInspector(files: Files): Promise<DevServer> {
  folder = mkdtempSync(join(inject('installed'), 'project-'));
  const all = { 'package.json': '{}', ...LIBRARY, ...files };
  for (const [name, text] of Object.entries(all)) save(name, text);
  const bin = join(inject('installed'), 'node_modules/.bin/decotool');
  const env = { ...process.env, OPENAI_API_KEY: '', OPENAI_BASE_URL: '' };
  return (dev = await DevServer.of(spawn(bin, ['dev', '--port', '0'], { cwd: folder, env })));
}

/** A script error, a breach of the content security policy or an outside request fails the test. */
async function openPage(): Promise<void> {
  page = await browser.newPage({ viewport: { width: 1360, height: 860 } });
  page.setDefaultTimeout(60_000);
  const faults: string[] = [];
  page.on('pageerror', ({ message }) => faults.push(message));
  page.on('console', (line) => /Security Policy/.test(line.text()) && faults.push(line.text()));
  page.on('request', (sent) => sent.url().startsWith(dev.url.origin) || faults.push(sent.url()));
  onTestFinished(() => page.close().then(() => expect(faults).toEqual([])));
  await page.clock.install();
  // That clock stamps an event when its time is first read, so each click's is read at once.
  await page.addInitScript("addEventListener('click', (click) => click.timeStamp, true)");
  await page.goto(dev.url.href);
  await button('Jobs').waitFor();
}
