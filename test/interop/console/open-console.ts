import type { Browser, BrowserContextOptions, Locator, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { launchChromium } from '../chromium.js';

export const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };

let browser: Browser;
beforeAll(async () => void (browser = await launchChromium()));
afterAll(() => browser?.close());

/** Opens a page in a browser of its own. A script error, a breach of its policy or an outside request fails the test. */
export async function openPage(
  url: string,
  cookies: Record<string, string> = {},
  options: BrowserContextOptions = {},
): Promise<Page> {
  const context = await browser.newContext({
    viewport: { width: 1200, height: 1000 },
    locale: 'en-GB',
    ...options,
  });
  const { origin } = new URL(url);
  await context.addCookies(
    Object.entries(cookies).map(([name, value]) => ({ name, value, url: origin })),
  );
  const page = await context.newPage();
  page.setDefaultTimeout(60_000);
  const faults: string[] = [];
  page.on('pageerror', ({ message }) => faults.push(message));
  page.on(
    'console',
    (line) => /Security Policy|Trusted/.test(line.text()) && faults.push(line.text()),
  );
  page.on('request', (sent) => sent.url().startsWith(origin) || faults.push(sent.url()));
  onTestFinished(() => context.close().then(() => expect(faults).toEqual([])));
  await page.goto(url);
  return page;
}

export const button = (within: Page | Locator, name: string) =>
  within.getByRole('button', { name, exact: true });
export const card = (page: Page, text: string) =>
  page.getByRole('article').filter({ hasText: text });
export const shows = (within: Page | Locator, text: string) =>
  within.getByText(text).filter({ visible: true }).first().waitFor();

/** Has the console refresh now, as it does when its tab comes back. */
export function refresh(page: Page): Promise<unknown> {
  return page.evaluate("document.dispatchEvent(new Event('visibilitychange'))");
}
