// Gives each test the page in a browser, on a fresh project and inspector unless its file shares one.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Browser, Locator, Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, beforeEach, expect } from 'vitest';
import { DevServer } from '../../inspector/dev-server.js';
import { LIBRARY } from '../../inspector/library.js';
import { newProject } from '../../package/packed.js';
import { launchChromium } from '../chromium.js';

let folder: string;
let browser: Browser;
export let dev: DevServer;
export let page: Page;
/** Script errors, breaches of the content security policy, and requests to anywhere else. */
let faults: string[];

let sharedFiles: Record<string, string> | undefined;

/** Makes this file's tests share one inspector, whose project has these files too. */
export function shareInspector(files: Record<string, string>): void {
  sharedFiles = files;
}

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
export async function load(files: Record<string, string>): Promise<void> {
  await dev.reloadAfter(() => Object.entries(files).forEach(([name, text]) => save(name, text)));
  await page.getByRole('status').filter({ hasText: 'reload' }).waitFor();
}

/** Moves the mouse to something, once it can be clicked. */
export async function pointAt(target: Locator): Promise<void> {
  await target.and(page.locator(':not([aria-disabled=true])')).waitFor();
  await target.hover();
}

/** A person's click, wherever the mouse is. The button stays down for a while. */
export async function press({ holdMs = 80, clickCount = 1 } = {}): Promise<void> {
  await page.mouse.down({ clickCount });
  await page.waitForTimeout(holdMs);
  await page.mouse.up({ clickCount });
}

/** Two clicks on one spot, far enough apart for the page to have changed in between. */
export async function doubleClick(target: Locator, gapMs = 250): Promise<void> {
  await pointAt(target);
  await press();
  await page.waitForTimeout(gapMs);
  await press({ clickCount: 2 });
}

/** The tools of the calls so far. A call that the page makes last shows that no other is on its way. */
export async function calledSoFar(): Promise<string[]> {
  await page.waitForTimeout(600);
  await run('blurb');
  return (await dev.status()).calls.map(({ tool }) => tool).slice(0, -1);
}

beforeAll(async () => {
  folder = newProject(['libsql', 'quickjs-wasi']);
  browser = await launchChromium();
}, 600_000);

afterAll(async () => {
  await browser?.close();
  await stopInspector();
});

async function stopInspector(): Promise<void> {
  if (dev?.child.kill('SIGINT')) await once(dev.child, 'close');
}

async function startInspector(): Promise<void> {
  for (const name of readdirSync(folder).filter((one) => !/^(node_modules|package)/.test(one))) {
    rmSync(join(folder, name), { recursive: true });
  }
  for (const [name, text] of Object.entries({ ...LIBRARY, ...sharedFiles })) save(name, text);
  const bin = join(folder, 'node_modules/.bin/decotool');
  const env = { ...process.env, OPENAI_API_KEY: '', OPENAI_BASE_URL: '' };
  dev = await DevServer.of(spawn(bin, ['dev', '--port', '0'], { cwd: folder, env }));
}

beforeEach(async () => {
  if (!sharedFiles || !dev) await startInspector();
  page = await browser.newPage({ viewport: { width: 1360, height: 860 } });
  page.setDefaultTimeout(60_000);
  faults = [];
  page.on('pageerror', ({ message }) => faults.push(message));
  page.on('console', (line) => /Security Policy/.test(line.text()) && faults.push(line.text()));
  page.on('request', (sent) => sent.url().startsWith(dev.url.origin) || faults.push(sent.url()));
  await page.goto(dev.url.href);
  await button('borrow').waitFor();
});

afterEach(async () => {
  await page.close();
  if (!sharedFiles) await stopInspector();
  expect(faults).toEqual([]);
});
