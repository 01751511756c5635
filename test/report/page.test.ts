import { afterAll, describe, expect, test } from "vitest";
import { renderReport } from "../../cli/report/html.ts";
import { startBrowser } from "./browser.ts";
import { busyFleet, fight, held, largeFleet, orphan, preflight, report, smallFleet } from "./sample-fleet.ts";

const browser = await startBrowser();
afterAll(browser.stop);

const open = (input, options) => browser.open(renderReport(input), options);
const texts = (page, selector) => expect.poll(() => page.locator(selector).allTextContents(), { timeout: 20_000 });
const CAUSES = ".cause-title strong";

describe("what it shows", () => {
  test("the fleet at a glance, where no news is not taken for good news", async () => {
    const { page, incidents } = await open(smallFleet);
    await texts(page, ".headline").toEqual([
      "4 open findings from 3 causes, on 2 of 5 clusters. 1 repaired. 1 cluster unreachable. 1 cluster not checked in full. 1 rollout halted.",
    ]);
    await texts(page, ".warning").toEqual([
      "lima could not be reached: connection refused See the list",
      "cairo could not be fully checked: Its first check has not finished yet. See the list",
      "Writes are paused.",
    ]);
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

  test("40 unreachable clusters take one banner, and so do 40 warnings", async () => {
    const clusters = Array.from({ length: 40 }, (_, n) => ({ name: `c${n}`, unreachable: `port ${n} is closed` }));
    const { page } = await open(report({ clusters: clusters.map((each) => ({ ...each, warnings: [each.name] })) }));
    await texts(page, ".warning").toEqual([
      "40 clusters could not be reached. For example: port 0 is closed See the list",
      "40 warnings",
    ]);
    await page.getByText("See the list").click();
    await texts(page, "#clusters:focus tbody .muted").toContain("port 7 is closed");
  });

  test("a halted rollout leads to the workload that lost health, and to the repair before it", async () => {
    const { page } = await open(busyFleet);
    await texts(page, ".rollout .regressions li > :first-child").toEqual([
      expect.stringMatching(/^oslo: Deployment billing\/ledger lost health 4 Mar 2026, 04:40 UTC \(.+ ago\)$/),
    ]);
    await page.getByText("See the orphaned-field repair of Deployment billing/ledger").click();
    await texts(page, ".finding[open] > summary:focus > *").toEqual([
      "oslo",
      "billing/ledger",
      expect.stringMatching(/ ago$/),
      "repaired",
    ]);
  });

  test("a halted repair stands at the top, with findings or without, and none of it is said to be coming", async () => {
    const { regressions } = busyFleet.rollouts[0];
    const causes = ["harmful", "undone"].map((id) => ({ id, state: "halted", note: "the same", regressions }));
    const waiting = { ...orphan, cluster: "paris", cause: "harmful", heldBack: "it is tried on one cluster first" };
    const { page } = await open(
      report({ source: "fleet", causes, findings: [waiting, { ...fight, cluster: "oslo" }] }),
    );
    await texts(page, "#halted .rollout-head").toEqual(["haltedcause harmfulSee its 1 finding", "haltedcause undone"]);
    await texts(page, "#halted .regressions strong").toEqual(["oslo", "oslo"]);
    expect(await page.locator("#glance").innerText()).not.toContain("restart");
    await page.getByText("See its 1 finding").click();
    await texts(page, ".held-back").toEqual(["its cause is halted"]);
  });

  test("a held repair's risks, and the command that approves its cause", async () => {
    const { page } = await open(busyFleet, { hash: "#outcome=held" });
    await texts(page, ".risks li").toEqual(["Deployment ledger requires this key. in-use"]);
    await texts(page, "dd").toContain("It has risks, so it waits for a person.");
    await texts(page, ".decision pre").toEqual(["fieldwarden fleet approve c0ffee", "fieldwarden fleet deny c0ffee"]);
  });

  test("releases with their versions, and what was skipped", async () => {
    const { page } = await open(busyFleet);
    await texts(page, "#releases tbody tr:first-child > *").toEqual([
      "billing/ledger",
      "helm",
      "2.0.0 (2) 1.0.0 (1) upgrade failed on 1 cluster",
      "3",
      "2",
      "2",
    ]);
    await texts(page, "#coverage p, #coverage summary > *").toEqual([
      "300 objects checked on 4 clusters. There is no count for 1 other cluster.",
      "21 objects skipped",
      "from an unknown deployer",
      "1 kind skipped",
      "could not be listed",
    ]);
  });

  test("a pre-flight's verdicts, its fatal causes first, and its side effects", async () => {
    const { page } = await open(preflight);
    await texts(page, ".headline").toEqual([
      "The upgrade will fail on 1 of 4 clusters. It could not be fully checked on 1 of 4 clusters. It has side effects.",
    ]);
    await texts(page, CAUSES).toEqual(["ClusterRoleBinding gateway", "Deployment ledger"]);
    await texts(page, "#clusters .badge").toEqual(["will fail", "unknown", "will pass", "will pass"]);
    await texts(page, "#side-effects li > div:nth-child(2), #side-effects .diff > *").toEqual([
      "The chart sets it. (paris, oslo)",
      "8",
      "1",
    ]);
  });

  test("a loss of data stands first among the side effects, with the flag that accepts it", async () => {
    const loss = { object: held.object, path: ".", message: "It is deleted.", id: "1055", losesData: true };
    const clusters = [{ ...preflight.clusters[0], sideEffects: [...preflight.clusters[0].sideEffects, loss] }];
    const { page } = await open({ ...preflight, verdict: "pass", findings: [], clusters });
    await texts(page, ".headline").toEqual(["The upgrade will go through. It would lose data."]);
    await texts(page, "#side-effects li:first-child :is(.badge, pre)").toEqual(["loses data", "--accept=1055"]);
  });

  test("a denied cause is not held, and says who denied it and why", async () => {
    const { page } = await open(
      { ...busyFleet, causes: [{ id: held.cause, state: "denied" }] },
      { hash: "#outcome=denied" },
    );
    await texts(page, ".headline").toEqual([expect.stringMatching(/^(?!.*held).* 2 denied\./)]);
    await texts(page, ".decision > .muted").toEqual([expect.stringMatching(/^deny by arn:.*: billing reads it$/)]);
    await texts(page, "#decisions tbody th strong").toEqual(["deny", "policy set"]);
  });

  test("a halted and an unproven cause each offer their undo", async () => {
    const causes = ["halted", "unproven"].map((state) => ({
      id: state,
      state,
      note: "since 2026-03-04T04:40:00.000Z",
    }));
    const { page } = await open(report({ source: "fleet", causes }));
    for (const { id } of causes) await texts(page, `#${id} pre`).toContain(`fieldwarden fleet deny ${id} --undo`);
    await texts(page, "#unproven .rollout-head").toEqual([expect.stringContaining("since 4 Mar 2026, 04:40 UTC")]);
  });

  test("one count of the clusters that were not checked, although one of them has findings", async () => {
    const clusters = ["oslo", "cairo"].map((name) => ({
      name,
      checkedAt: busyFleet.generatedAt,
      notChecked: ["etcd timed out"],
    }));
    const { page } = await open(report({ clusters, findings: [{ ...orphan, cluster: "oslo" }] }));
    await texts(page, '.headline, .warning, .tally[data-tone="unchecked"]').toEqual([
      expect.stringContaining("2 clusters not checked"),
      expect.stringMatching(/^2 clusters could not be fully checked/),
      "2 not checked",
    ]);
  });

  test("a rollout by wave", async () => {
    const { page } = await open(smallFleet);
    const bars = await page.locator(".waves .bar").evaluateAll((all) => all.map((bar) => bar.ariaLabel));
    expect(bars).toEqual(["1 done, 2 regressed", "30 waiting", "300 waiting"]);
    await texts(page, ".waves [aria-current] strong").toEqual(["canary"]);
  });

  test("one row for a cause, and under it each object's diff, owners and evidence", async () => {
    const { page } = await open(smallFleet);
    await texts(page, CAUSES).toEqual(["Deployment ledger", "ClusterRoleBinding gateway", "ServiceAccount gateway"]);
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
    await page.getByTitle("Copy: For its deployer").click();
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

  test("each count leads to all that it counted, whatever the filter was", async () => {
    const { page } = await open(busyFleet, { hash: "#search=nothing-has-this" });
    for (const tally of await page.locator("button.tally").all()) {
      await tally.click();
      const count = await tally.locator("strong").innerText();
      const listed = await page.locator("#clusters:focus tbody tr").count();
      const [found] = (await page.locator(".status").innerText()).split(" ");
      expect(String(listed || found), await tally.innerText()).toBe(count);
    }
  });

  test("a version leads to the clusters that run it, by a click and by a search", async () => {
    const { page } = await open(busyFleet);
    await page.getByRole("button", { name: "2.0.0 (2)" }).click();
    await texts(page, "#clusters tbody th").toEqual(["oslo", "paris"]);
    await page.keyboard.press("Escape");
    await page.getByRole("searchbox").fill("ledger 1.0.0");
    await texts(page, "#clusters tbody th, #releases td.wide").toEqual(["tokyo", expect.stringMatching(/^1\.0\.0/)]);
  });

  test("a reload keeps the theme, what is unfolded, and the place", async () => {
    const { page } = await open(largeFleet(150), { colorScheme: "dark" });
    await page.keyboard.press("t");
    await page.locator("summary").first().click();
    await page.locator("#clusters .more").click();
    await page.locator("#clusters tbody tr").nth(90).scrollIntoViewIfNeeded();
    const place = () =>
      page.evaluate(() => [document.documentElement.dataset.theme, scrollY, document.body.scrollHeight]);
    const before = await place();
    await page.reload();
    await expect.poll(place).toEqual(before);
    expect(before).toEqual(["light", expect.toSatisfy((top) => top > 2000), expect.any(Number)]);
  });

  test("the address names the opened finding, and Back returns through the views", async () => {
    const { page } = await open(smallFleet);
    const OPENED = ".cause[open] .finding[open] .cluster-name";
    await page.getByRole("searchbox").pressSequentially("ledger");
    await page.getByText("3 objects").waitFor();
    await page.locator(".finding summary", { hasText: "oslo" }).click();
    expect(page.url()).toMatch(/#search=ledger&finding=oslo\/Deployment\/billing\/ledger\/orphaned-field$/);
    await page.reload();
    await texts(page, OPENED).toEqual(["paris", "oslo"]);
    await page.goBack();
    await texts(page, OPENED).toEqual(["paris"]);
    await page.goBack();
    await texts(page, CAUSES).toHaveLength(3);
    expect(await page.getByRole("searchbox").inputValue()).toBe("");
  });

  test("an address opens a finding that is far down its list", async () => {
    const hash = "#finding=cluster-0029/Deployment/billing/service-9/orphaned-field";
    const { page } = await open(largeFleet(30), { hash });
    await texts(page, ".finding[open] :is(.cluster-name, .object-name)").toEqual(["cluster-0029", "billing/service-9"]);
  });

  test("by keyboard alone", async () => {
    const { page } = await open(smallFleet);
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await press("/", ..."tokyo");
    await texts(page, CAUSES).toEqual(["ClusterRoleBinding gateway", "Deployment ledger"]);
    await press("Enter", "j", "Enter");
    await texts(page, ".message").toEqual([orphan.message]);
    await press("k");
    await texts(page, `:focus ${CAUSES}`).toEqual(["ClusterRoleBinding gateway"]);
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

  test.each([
    ["a fleet", busyFleet, "#outcome=held"],
    ["a pre-flight", preflight, "#rule=upgrade-blocker"],
  ])("on a phone, nothing of %s overflows, and a finger can hit each control", async (_, input, hash) => {
    const long = JSON.parse(JSON.stringify(input).replaceAll("ledger", "ledger-of-a-very-long-name-".repeat(3)));
    const { page } = await open(long, { hash, viewport: { width: 340, height: 700 } });
    const faults = await page.locator("main *").evaluateAll((all) =>
      all.flatMap((each) => {
        const { right, width, height } = each.getBoundingClientRect();
        const isSmall = each.matches("button, select, input, summary") && width > 0 && Math.min(width, height) < 44;
        const isCut = each.scrollWidth > each.clientWidth + 1 && each.clientWidth > 0 && !each.matches("select, .bar");
        return isSmall || isCut || right > 340 ? `${each.tagName}.${each.className}` : [];
      }),
    );
    expect(faults).toEqual([]);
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
      deployerAdvice: markup,
      release: { deployer: markup, name: markup },
      risks: [{ code: markup, message: markup }],
    };
    const clusters = [{ name: markup, wave: markup, labels: { [markup]: markup }, unreachable: markup }];
    const rollouts = [{ ...smallFleet.rollouts[0], id: markup, subject: markup, reason: markup }];
    const input = report({ title: markup, warnings: [markup], findings: [finding], clusters, rollouts });
    const { page, incidents } = await open(input);
    await texts(
      page,
      "h1, .warning:last-child, .rollout h3, .cluster-name, .message, .risks .tag, del, tbody th",
    ).toEqual(Array(9).fill(markup));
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
