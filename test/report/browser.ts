import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";
import { scratchFolder } from "../../dev/processes.ts";
import { ensureBrowser } from "../../dev/toolchain/browser.mjs";

/** A headless Chromium that resolves no name and so reaches nothing. */
export async function startBrowser() {
  const browser = await chromium.launch({
    executablePath: ensureBrowser(),
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--disable-background-networking",
      "--disable-component-update",
      "--disable-sync",
      "--host-resolver-rules=MAP * ~NOTFOUND",
    ],
  });
  const folder = scratchFolder("report");
  let pages = 0;

  /** Opens `html` from a file, in place of the last page. `incidents` gathers errors, dialogs and requests. */
  async function open(html, { hash = "", ...options } = {}) {
    const file = join(folder, `${pages++}.html`);
    const address = pathToFileURL(file).href;
    writeFileSync(file, html);
    await Promise.all(browser.contexts().map((context) => context.close()));
    const page = await browser.newPage({ viewport: { width: 1240, height: 900 }, ...options });
    const incidents = [];
    page.on("pageerror", (error) => incidents.push(error.message));
    page.on("console", (message) => incidents.push(message.text()));
    page.on("dialog", (dialog) => incidents.push(dialog.message()) && dialog.dismiss());
    page.on("request", (request) => request.url().startsWith(address) || incidents.push(request.url()));
    await page.goto(address + hash);
    return { page, incidents };
  }
  return { open, stop: () => browser.close() };
}
