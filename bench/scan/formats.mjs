import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";

import { decode } from "@toon-format/toon";
import { chromium } from "playwright-core";

const browser = await chromium.launch({ executablePath: process.argv[2] });
for (const name of ["review", "deps"]) {
  const report = JSON.parse(readFileSync(`${name}.json`, "utf8"));
  assert.deepEqual(decode(readFileSync(`${name}.toon`, "utf8")), report);

  const page = await browser.newPage({ viewport: { width: 1280, height: 1000 } });
  const [requests, errors] = [[], []];
  page.on("request", (request) => requests.push(request.url()));
  page.on("pageerror", (error) => errors.push(error));
  await page.goto(pathToFileURL(resolve(`${name}.html`)).href);
  const rows = page.locator("tbody tr:visible");
  assert.equal(await rows.count(), report.total_findings);
  await page.locator("summary").first().click();
  await page.screenshot({ path: `${name}.png` });

  const mildest = report.findings.at(-1).severity;
  await page.locator("th").first().click({ clickCount: 2 });
  assert.equal(await rows.first().getAttribute("data-severity"), mildest);
  await page.selectOption("[name=severity]", mildest);
  assert.equal(await rows.count(), report.findings.filter(({ severity }) => severity === mildest).length);
  await page.fill("[name=text]", "no finding says this");
  assert.equal(await rows.count(), 0);

  await page.reload();
  await page.pdf({ path: `${name}.pdf` });
  await page.emulateMedia({ colorScheme: "dark" });
  await page.screenshot({ path: `${name}-dark.png` });
  assert.deepEqual([errors, new Set(requests).size], [[], 1]);
  console.log(`${name}: TOON decodes to the JSON; the page filters and sorts, and loads nothing`);
}
await browser.close();
