import { afterAll, afterEach, beforeAll, expect, it } from '@jest/globals';
import helmet from 'helmet';
import { chromium } from 'playwright-core';
import { describeWith, findProgram } from '../support/programs.js';
import { open, SECRET, TOKEN } from './harness.js';

const MARKUP = '<img src=x onerror="document.title=1"></script>';

describeWith('chromium', 'the page', () => {
  let browser;
  let faults;
  beforeAll(async () => void (browser = await chromium.launch({ executablePath: findProgram('chromium') })), 60_000);
  afterAll(() => browser.close());
  afterEach(async () => {
    for (const context of browser.contexts()) await context.close();
    expect(faults).toEqual([]);
  });

  /** Notes every error, breach of the policy, and request that leaves the dashboard or has the token in its URL. */
  async function visit({ url }, token = TOKEN) {
    const page = await browser.newPage({ colorScheme: 'light' });
    faults = [];
    page.on('pageerror', (error) => faults.push(error));
    page.on('console', (message) => /Content.Security/i.test(message.text()) && faults.push(message.text()));
    page.on(
      'request',
      (request) =>
        (!request.url().startsWith(`${url}/sentinel`) || request.url().includes(TOKEN)) && faults.push(request.url()),
    );
    await page.goto(`${url}/sentinel`);
    const signIn = async (text) => {
      await page.getByLabel('Token').fill(text);
      await page.keyboard.press('Enter');
    };
    if (token) await signIn(token);
    const press = (name) => page.getByRole('button', { name, exact: true }).press('Enter');
    const row = (panel, hasText) =>
      page.getByRole('region', { name: panel, exact: true }).getByRole('row').filter({ hasText });
    return { page, signIn, press, row, see: (text) => page.getByText(text).first().waitFor() };
  }

  it('signs in, shows who refuses what as text, and tells when the app is gone', async () => {
    const app = await open({ setUp: (nest) => nest.use(helmet()), rules: { flow: [{ resource: MARKUP, count: 2 }] } });
    const { page, signIn, see, row, press } = await visit(app, 'a-wrong-token');
    await see('The token is wrong.');
    await signIn(TOKEN);
    await see('No rule has refused a call');
    app.passes(MARKUP, 9);
    app.clock.advance(1000);
    await row('Latest refusals', 'Rate limit').waitFor();
    const cells = await row('Latest refusals', 'Rate limit').getByRole('cell').allTextContents();
    expect(cells.map((text) => text.trim())).toEqual([MARKUP, 'Rate limit 2 per second', '2', '–', '7', '7', 'now']);
    await row('Calls per second', /Refused\s*7/).waitFor();
    expect([await page.title(), await page.locator('img').count()]).toEqual(['Sentinel', 0]);

    await press('Switch between light and dark');
    await page.reload();
    await see('Latest refusals');
    expect(await page.locator('html').getAttribute('data-theme')).toBe('dark');
    app.app.getHttpServer().close().closeAllConnections();
    await see('The figures below are out of date.');
  }, 60_000);

  it('changes rules, a breaker and a lock from the keyboard', async () => {
    const paramFlow = [
      { resource: 'r', paramIdx: 0, count: 1, blockForSec: 60, paramFlowItemList: [{ object: SECRET, count: 3 }] },
    ];
    const app = await open({ adapter: 'fastify', rules: { paramFlow } });
    app.passes('r', 2, 'guesser');
    app.clock.advance(1000);
    const { page, see, row, press } = await visit(app);
    await row('Latest refusals', 'Limit per key').getByRole('link').press('Enter');
    await see('this instance only, until it restarts');
    await row('Hottest keys', '59 s left').getByRole('button').press('Enter');
    await see('Unlocked.');
    expect(app.passes('r', 1, 'guesser')).toBe(1);

    await press('Edit');
    await page.locator('#field-count').fill('2');
    expect(await page.locator('#field-paramFlowItemList').inputValue()).toMatch(/"sk_…y9z#/);
    await page.keyboard.press('Enter');
    await row('Rules', '2 per second').waitFor();
    expect([app.passes('r', 9, 'new'), app.passes('r', 9, SECRET)]).toEqual([2, 3]);

    await press('Add rule');
    await page.getByLabel('Kind').selectOption('degrade');
    await page.locator('#field-count').fill('500');
    await press('Save');
    await page.locator('#field-timeWindow[aria-invalid=true]').fill('10');
    await press('Save as dry run');
    await row('Rules', 'dry run').getByRole('button', { name: 'Edit' }).press('Enter');
    await press('Save and enforce');
    await row('Rules', 'dry run').waitFor({ state: 'detached' });
    await press('Force open');
    await press('Confirm');
    await see('Forced open.');
    expect(app.passes('r', 1, 'another')).toBe(0);
    await row('Rules', 'Breaker').getByRole('button', { name: 'Remove' }).press('Enter');
    await press('Confirm');
    await see('Removed.');
    expect(app.passes('r', 1, 'another')).toBe(1);
  }, 60_000);

  it('explains a lock-out and a condition, keeps a name whole, and draws a lone latency', async () => {
    const name = 'POST /accounts/:account/sessions';
    const when = (list) => ({ paramIdx: 0, [list]: ['guesser', 'other'] });
    const paramFlow = [
      { resource: name, paramIdx: 0, count: 1, blockForSec: 60, when: when('in') },
      { resource: name, paramIdx: 0, count: 9, when: when('notIn') },
    ];
    const app = await open({ rules: { paramFlow } });
    app.passes(name, 2, 'guesser');
    app.clock.advance(5000);
    app.passes(name, 1, 'guesser');
    app.clock.advance(1000);
    const { page, row } = await visit(app);
    const refusal = row('Latest refusals', 'Limit per key');
    await refusal.getByRole('cell', { name: 'locked out' }).waitFor();
    const linesOf = (link) => {
      const range = document.createRange();
      range.selectNodeContents(link);
      return new Set([...range.getClientRects()].map(({ bottom }) => Math.round(bottom))).size;
    };
    await page.setViewportSize({ width: 1000, height: 800 });
    expect(await refusal.getByRole('link').evaluate(linesOf)).toBe(1);

    await refusal.getByRole('link').press('Enter');
    await row('Rules', '1 per second').getByText('if argument 0 is among 2 listed').waitFor();
    await row('Rules', '9 per second').getByText('if argument 0 is not among 2 listed').waitFor();
    // Axes and their labels are grey.
    const hasColour = (canvas) =>
      canvas
        .getContext('2d')
        .getImageData(0, 0, canvas.width, canvas.height)
        .data.some((red, at, data) => at % 4 === 0 && data[at + 3] > 128 && Math.abs(red - data[at + 2]) > 80);
    const latency = await page.getByRole('region', { name: 'Latency' }).locator('canvas').elementHandle();
    await page.waitForFunction(hasColour, latency);
  }, 60_000);

  it("holds few rows of 5,000 resources, under the app's guard and read-only", async () => {
    const app = await open({ controllers: [], dashboard: { guard: { canActivate: () => true }, readOnly: true } });
    for (let index = 0; index < 5000; index++) app.passes(`job-${index}`, 1);
    app.clock.advance(1000);
    const { page, see, row, press } = await visit(app, '');
    await see(/1 to 50 of 5,00\d/);
    await press('Resource');
    await page.locator('th[aria-sort=ascending]').waitFor();
    await press('Next');
    await see('51 to 100');
    await row('Resources', 'job-').nth(49).waitFor();
    expect(await row('Resources', 'job-').count()).toBe(50);
    await page.keyboard.press('/');
    await page.keyboard.type('job-4999');
    await page.getByRole('link', { name: 'job-4999' }).waitFor();
    await page.keyboard.type('x');
    await see('No resource matches.');
    await page.getByRole('link', { name: 'Rules' }).press('Enter');
    await see('This dashboard is read-only.');
    expect(await page.getByRole('button', { name: 'Add rule' }).count()).toBe(0);
  }, 60_000);
});
