import { mkdirSync } from "node:fs";
import { join } from "node:path";
import axe from "axe-core";
import { chromium } from "playwright-core";
import { expect, onTestFinished } from "vitest";
import which from "which";

export const [DESKTOP, PHONE] = [
  { width: 1280, height: 800 },
  { width: 360, height: 740 },
];

/** A PNG of one pixel. */
export const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

/** A page that fails its test on any console error. With SCREENS set to a folder, `inspect` saves pictures there. */
export async function openPage(url, viewport = DESKTOP, { expected = /^$/, ...options } = {}) {
  const browser = await chromium.launch({
    executablePath: which.sync("chromium"),
    args: ["--ignore-certificate-errors"],
  });
  const context = await browser.newContext({ viewport, ...options });
  const errors = [];
  context.setDefaultTimeout(Number(process.env.POLL_MS ?? 30_000));
  context
    .on("console", (message) => message.type() === "error" && errors.push(message.text()))
    .on("weberror", (failure) => errors.push(failure.error().message));
  onTestFinished(async () => {
    await browser.close();
    expect(errors.filter((error) => !expected.test(error))).toEqual([]);
  });
  return openTab(context, url, viewport);
}

async function openTab(context, url, viewport) {
  const page = await context.newPage();
  await page.goto(url);
  return Object.assign(page, {
    duplicate: () => openTab(context, page.url(), viewport),
    push: (name) => page.getByRole("button", { name, exact: true }).last().click(),
    async accept() {
      await page.push("Accept");
      await page.push("Commit to main");
    },
    /** The section of one file in Changes. */
    file: (path) => page.locator(`.file[data-path=${JSON.stringify(path)}]`),
    /** Goes to a file by the tree, which a phone must open first. */
    async pick(name) {
      if (viewport === PHONE) await page.getByRole("button", { name: /files? viewed/ }).click();
      await page.getByRole("navigation", { name: "Changed files" }).getByText(name).click();
    },
    /** As when the person comes back from another window. */
    refocus: () => page.evaluate(() => dispatchEvent(new Event("focus"))),
    async attach(name, buffer = Buffer.from(PIXEL, "base64")) {
      await page.getByLabel("Attach a file").setInputFiles({ name, mimeType: "application/octet-stream", buffer });
      await page.sees(`${name} ×`);
    },
    tab: (name) => page.getByRole("link", { name, exact: true }).click(),
    sees: (text) => page.getByText(text).filter({ visible: true }).first().waitFor(),
    /** In light and dark: nothing serious for axe, and nothing wider than the screen. */
    async inspect(name) {
      if (!(await page.evaluate(() => "axe" in globalThis))) await page.evaluate(axe.source);
      for (const colorScheme of ["dark", "light"]) {
        await page.emulateMedia({ colorScheme });
        // Only the colours differ between the two.
        const rules = colorScheme === "dark" ? { runOnly: ["color-contrast"] } : {};
        // Describing and sending back each element that passes takes longer than checking it.
        const violations = await page.evaluate(
          async (options) => (await globalThis.axe.run({ ...options, resultTypes: ["violations"] })).violations,
          rules,
        );
        const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
        expect(serious.map(({ id, nodes }) => `${name}: ${id} ${nodes[0].html}`)).toEqual([]);
        if (!process.env.SCREENS) continue;
        mkdirSync(process.env.SCREENS, { recursive: true });
        await page.screenshot({ path: join(process.env.SCREENS, `${name}-${viewport.width}-${colorScheme}.png`) });
      }
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(viewport.width);
    },
  });
}
