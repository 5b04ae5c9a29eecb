// Uses a status page in Chromium as a person would, and prints what it shows at each step.
// Usage: node page.cjs CHROMIUM PAGE STATE SEARCH [SCREENSHOT]
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

async function main() {
  const [executablePath, file, state, search, screenshot] = process.argv.slice(2);
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu"] });
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 } });
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(String(error)));
  page.on("console", (message) => faults.push(message.text()));
  page.on("request", (request) => request.isNavigationRequest() || faults.push(request.url()));
  await page.goto(pathToFileURL(file).href);
  const counts = async () => ({
    rows: await page.locator("#files tbody tr:not([hidden])").count(),
    specs: await page.locator("#map g:not(.faint) > rect").count(),
  });

  const opened = await counts();
  await page.check(`#filters [value="${state}"]`);
  const byState = await counts();
  await page.uncheck(`#filters [value="${state}"]`);
  await page.fill("#search", search);
  const bySearch = await counts();
  await page.locator("#files tbody tr:not([hidden]) button").first().click();
  const picked = {
    ...(await counts()),
    links: await page.locator("#map path").count(),
    panel: await page.innerText("#focus"),
  };
  await page.locator("#kill-rates summary").first().click();
  const text = await page.innerText("body");
  if (screenshot) await page.screenshot({ path: screenshot, fullPage: true });
  await page.locator("#focus button").first().click();
  const followed = await page.innerText("#focus strong");
  const injected = await page.locator("img, b, script:not(#graph, [type=module])").count();
  await page.setViewportSize({ width: 390, height: 800 });
  const overflows = await page.evaluate(() => document.documentElement.scrollWidth > innerWidth);
  await browser.close();
  console.log(JSON.stringify({ opened, byState, bySearch, picked, followed, text, injected, overflows, faults }));
}

main();
