// A customer at the example's page, in Chromium.
import type { BrowserContext, Page } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { launchChromium } from '../chromium.js';

// The page keeps nothing beyond its own tab, so the tests share one profile.
let profile: BrowserContext;
beforeAll(async () => {
  profile = await (await launchChromium()).newContext({ viewport: { width: 360, height: 640 } });
});
afterAll(() => profile?.browser()!.close());

/** Opens the page at a phone's size. */
export async function open(url: string): Promise<Page> {
  const page = await profile.newPage();
  const errors: Error[] = [];
  page.on('pageerror', (error) => errors.push(error));
  page.setDefaultTimeout(60_000);
  onTestFinished(() => page.close().then(() => expect(errors).toEqual([])));
  await page.goto(url);
  return page;
}

export const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });

export async function say(page: Page, text: string): Promise<void> {
  await page.getByLabel('Message').fill(text);
  await button(page, 'Send').click();
}

/** Each message's text, once the page is idle and shows `last`. */
export async function settled(page: Page, last: string): Promise<string[]> {
  await page.locator('[aria-busy=false]', { hasText: last }).waitFor();
  const texts = await page.getByRole('article').allInnerTexts();
  return texts.map((text) => text.replace(/\s+/g, ' ').trim());
}
