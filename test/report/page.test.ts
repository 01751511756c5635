import { afterAll, describe, expect, test } from "vitest";
import { renderReport } from "../../cli/report/html.ts";
import { startBrowser } from "./browser.ts";
import { largeFleet, orphan, report, smallFleet } from "./sample-fleet.ts";

const browser = await startBrowser();
afterAll(browser.stop);

const open = (input, options) => browser.open(renderReport(input), options);
const texts = (page, selector) => expect.poll(() => page.locator(selector).allTextContents(), { timeout: 20_000 });
const CAUSES = ".cause-title strong";

describe("what it shows", () => {
  test("the fleet at a glance, where no news is not taken for good news", async () => {
    const { page, incidents } = await open(smallFleet);
    await texts(page, ".headline").toEqual([
      "4 open findings from 3 causes, on 2 of 5 clusters. 1 repaired. 2 clusters unreachable or not checked. 1 rollout halted.",
    ]);
    await texts(page, ".warning").toEqual(["Writes are paused."]);
    await texts(page, "tbody th, tbody .badge").toEqual(
      [
        ["tokyo", "needs help"],
        ["lima", "unreachable"],
        ["paris", "open findings"],
        ["cairo", "not checked"],
        ["oslo", "clean"],
      ].flat(),
    );
    expect(incidents).toEqual([]);
  });

  test("a cluster that its repair made unhealthy is not called clean", async () => {
    const clusters = [{ name: "oslo", trouble: "Deployment billing/ledger lost health" }];
    const { page } = await open(report({ clusters, findings: [{ ...orphan, cluster: "oslo", outcome: "repaired" }] }));
    await texts(page, "tbody td:nth-child(2) > *").toEqual(["needs help", clusters[0].trouble]);
  });

  test("a rollout by wave", async () => {
    const { page } = await open(smallFleet);
    const bars = await page.locator(".waves .bar").evaluateAll((all) => all.map((bar) => bar.ariaLabel));
    expect(bars).toEqual(["1 done, 2 regressed", "30 waiting", "300 waiting"]);
    await texts(page, ".waves [aria-current] strong").toEqual(["canary"]);
  });

  test("one row for a cause, and under it each object's diff, owners and evidence", async () => {
    const { page } = await open(smallFleet);
    await texts(page, CAUSES).toEqual(["Deployment ledger", "ServiceAccount gateway", "ClusterRoleBinding gateway"]);
    await page.getByText("3 objects").click();
    await texts(page, ".cluster-name").toEqual(["paris", "tokyo", "oslo"]);
    await texts(page, "del").toEqual(orphan.changes.map((change) => change.before));
    await texts(page, "ins").toEqual(["[]"]);
    await texts(page, ".owners").toEqual(["kubectl-client-side-apply stale", "no owner"]);
    await texts(page, "dd").toEqual(
      expect.arrayContaining(["the rollout is halted", expect.stringMatching(/^manifest/)]),
    );
  });

  test("advice that copies exactly", async () => {
    const permissions = ["clipboard-read", "clipboard-write"];
    const { page } = await open(smallFleet, { hash: "#rule=contested-field", permissions });
    await page.getByTitle("Copy: For kapp").click();
    await page.getByText("Copied").waitFor();
    expect(await page.evaluate(() => navigator.clipboard.readText())).toBe("rebaseRules:\n- path: [imagePullSecrets]");
  });

  test("a scan that found nothing", async () => {
    const { page, incidents } = await open(report());
    await texts(page, ".headline, #findings .empty").toEqual(["No open findings.", "Nothing was found."]);
    expect(incidents).toEqual([]);
  });

  test("the headline, in a mail preview that runs no script", async () => {
    const { page } = await open(smallFleet, { javaScriptEnabled: false });
    expect(await page.locator("body").innerText()).toContain("4 open findings from 3 causes");
  });
});

describe("finding one's way", () => {
  test("search needs every word, in any part of a finding", async () => {
    const { page } = await open(smallFleet);
    await page.getByRole("searchbox").fill("region=EUROPE secretName");
    await texts(page, ".cluster-name").toEqual(["paris", "oslo"]);
    await texts(page, ".status").toEqual(["2 of 5 findings, 1 cause"]);
    await page.getByRole("searchbox").fill("refused");
    await texts(page, "#findings .empty, tbody th").toEqual(["No finding matches.", "lima"]);
  });

  test("filters combine, and survive in the address", async () => {
    const { page } = await open(smallFleet);
    await page.getByLabel("Module").selectOption("gateway");
    await page.getByRole("button", { name: "1 blocked", exact: true }).click();
    await page.reload();
    await texts(page, CAUSES).toEqual(["ClusterRoleBinding gateway"]);
    await page.getByRole("button", { name: "Clear" }).click();
    await page.getByRole("button", { name: "paris" }).click();
    await texts(page, CAUSES).toEqual(["Deployment ledger", "ServiceAccount gateway"]);
  });

  test("by keyboard alone", async () => {
    const { page } = await open(smallFleet);
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await press("/", ..."tokyo");
    await texts(page, CAUSES).toEqual(["Deployment ledger", "ClusterRoleBinding gateway"]);
    await press("Enter", "j", "Enter");
    await texts(page, ".message").toEqual([expect.stringContaining("immutable")]);
    await press("k");
    await texts(page, `:focus ${CAUSES}`).toEqual(["Deployment ledger"]);
    await press("Escape");
    await texts(page, CAUSES).toHaveLength(3);
  });

  test("dark follows the system, and can be switched", async () => {
    const { page } = await open(smallFleet, { colorScheme: "dark" });
    const red = () => page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]));
    expect(await red()).toBeLessThan(40);
    await page.keyboard.press("t");
    expect(await red()).toBeGreaterThan(220);
  });

  test("a phone needs no sideways scrolling", async () => {
    const { page } = await open(smallFleet, { hash: "#module=ledger", viewport: { width: 375, height: 700 } });
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(375);
  });

  test("50,000 findings on 5,000 clusters make a small file and a small page, and each can be reached", async () => {
    const html = renderReport(largeFleet(5000));
    expect(html.length).toBeLessThan(2_000_000);
    const { page } = await browser.open(html);
    await page.locator("summary").first().click();
    await page.locator(".cause .body > .more").getByText("Show 100 more of 4,990").click();
    expect(await page.locator(".finding").count()).toBe(110);
    expect(await page.locator("*").count()).toBeLessThan(2000);
    await page.getByRole("searchbox").fill("cluster-4999 service-9");
    await texts(page, ".cluster-name, .object-name").toEqual(["cluster-4999", "billing/service-9"]);
  });
});

describe("text from clusters stays text", () => {
  const markup = `</script></title><!--<script><img src=x onerror=alert(1)>"'&amp;$&`;

  test("in every place where it is shown", async () => {
    const finding = {
      ...orphan,
      cluster: markup,
      module: markup,
      object: { apiVersion: markup, kind: markup, namespace: markup, name: markup },
      paths: [markup],
      managers: [markup],
      message: markup,
      heldBack: markup,
      changes: [{ path: markup, before: markup, owners: [{ manager: markup, class: "stale" }] }],
      advice: { kapp: markup, argocd: markup, flux: markup },
    };
    const clusters = [{ name: markup, wave: markup, labels: { [markup]: markup }, unreachable: markup }];
    const rollouts = [{ ...smallFleet.rollouts[0], id: markup, subject: markup, reason: markup }];
    const input = report({ title: markup, warnings: [markup], findings: [finding], clusters, rollouts });
    const { page, incidents } = await open(input);
    await texts(page, "h1, .warning, .rollout h3, .cluster-name, .message, del, tbody th").toEqual(
      Array(7).fill(markup),
    );
    expect(await page.title()).toBe(markup);
    expect(await page.locator("img").count()).toBe(0);
    expect(incidents).toEqual([]);
  });

  test("and cannot reorder its neighbours", async () => {
    const { page } = await open(report({ findings: [{ ...orphan, cluster: "prod\u202etset" }] }));
    await texts(page, ".cluster-name").toEqual(["prod\\u202etset"]);
  });

  test("and the page itself may neither make markup from a string nor load anything", async () => {
    const { page } = await open(smallFleet);
    await expect(page.evaluate(() => document.body.insertAdjacentHTML("beforeend", "<b>"))).rejects.toThrow(/Trusted/);
    await expect(page.evaluate(() => fetch("data:,text"))).rejects.toThrow(/Failed to fetch/);
  });
});
