import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, test, vi } from "vitest";
import { readRun } from "../../cli/direct/journal-reader.ts";
import { readYamlFile } from "../../cli/input/policy-file.ts";
import { SealedKubeconfigs } from "../../shared/aws/sealed-kubeconfigs.ts";
import { readArchivedBatch } from "../../shared/fleet/intake/archive.ts";
import { fleetPolicySchema } from "../../shared/fleet/model/fleet-policy.ts";
import { workItemSchema } from "../../shared/fleet/model/work-schema.ts";
import { readNotification } from "../../shared/fleet/notify/read-notification.ts";
import { imagesOf } from "../../shared/fleet/remediate/journal.ts";
import { readManifest } from "../../shared/fleet/store/releases.ts";
import { Store } from "../../shared/fleet/store/store.ts";
import { parseYamlDocuments } from "../../shared/formats/yaml.ts";
import { policySchema } from "../../shared/ownership/policy/policy-schema.ts";
import { lostKeys, SAMPLES, sample } from "./samples.ts";

/** The store's collection for each kind of item. Budgets are counters, and sealed kubeconfigs have a test below. */
const COLLECTIONS = {
  "settings settings": "settings",
  "cluster cluster": "clusters",
  "source logGroup": "sources",
  "source certificateSubject": "sources",
  "module appliers": "appliers",
  "module modules": "modules",
  "state releases": "inventories",
  "module version": "releases",
  "rollout rollout": "rollouts",
  "broadcast broadcast": "broadcasts",
  "state check": "checks",
  "state finding": "findings",
  "state journal": "journal",
  "state repeats": "repeats",
  "state verified": "verified",
  "state history": "histories",
  "state attention": "eventFilters",
};

/** `ensureUpgraded` puts what they say in other items: see test/sim/scenarios/released-fleet.test.ts. */
const CARRIED_OVER = ["state member", "state turn", "rollout cause"];

const items = [...sample("table-items.json"), ...sample("fleet/table.json"), ...sample("causes/table.json")];
const kindOf = ({ pk, sk }) => [pk, sk].map(({ S }) => S.split("#")[0]).join(" ");

/** A table that holds one item, and notes what is put. */
function tableOf({ pk, sk, revision, body }) {
  const get = async ({ partition, sort }) =>
    partition === pk.S && sort === sk.S ? { revision: revision.S, body: body.S } : undefined;
  return { get, put: vi.fn(async () => true) };
}

describe("the table", () => {
  test("has no kind of item that goes untested", () => {
    expect(new Set(items.map(kindOf))).toEqual(
      new Set([...Object.keys(COLLECTIONS), ...CARRIED_OVER, "budget spent", "kubeconfig kubeconfig"]),
    );
  });

  test.each(Object.entries(COLLECTIONS))("%s is found, opens whole, and is stored again whole", async (kind, name) => {
    for (const item of items.filter((each) => kindOf(each) === kind)) {
      const { doc } = JSON.parse(item.body.S);
      const table = tableOf(item);
      const collection = new Store(table)[name];
      const opened = await collection.get(doc);
      expect(opened).toMatchObject(doc);

      await collection.put(opened);
      const [key, row] = table.put.mock.lastCall;
      expect(key).toEqual({ partition: item.pk.S, sort: item.sk.S });
      expect(JSON.parse(row.body)).toMatchObject({ version: 1, doc });
      // Today's queries must look in the index where the release put it. None asks for the checks that it marked with `!`.
      if (item.listKey) expect(row.list).toEqual({ key: item.listKey.S, sort: item.listSort.S.replace(/^!/, "") });
      if (item.dueShard) expect(row.due.shard).toBe(item.dueShard.S);
    }
  });

  test("a sealed kubeconfig opens", async () => {
    // It was sealed with a data key of zeros.
    const body = Buffer.from(JSON.stringify({ Plaintext: Buffer.alloc(32).toString("base64") }));
    const kms = {
      region: "us-east-1",
      credentials: { accessKeyId: "test", secretAccessKey: "test" },
      requestHandler: { handle: async () => ({ response: { statusCode: 200, headers: {}, body } }) },
    };
    const table = tableOf(items.find((item) => kindOf(item) === "kubeconfig kubeconfig"));
    expect(await new SealedKubeconfigs("key", table, kms).get("sealed-1")).toBe("a placeholder for a kubeconfig");
  });
});

describe("the bucket", () => {
  const bucket = sample("fleet/bucket.json");
  const blobs = { get: async (key) => gzipSync(JSON.stringify(bucket[key])) };

  const partsOf = (key) => key.replace(".json.gz", "").split("/");

  test.each([
    ["archive/", (key) => readArchivedBatch(blobs, key)],
    ["manifests/", (key) => readManifest(blobs, { digest: partsOf(key)[1] })],
    ["journal/", (key) => imagesOf({ blobs }, { cluster: partsOf(key)[1], id: partsOf(key)[2] })],
  ])("%s opens whole", async (prefix, open) => {
    const keys = Object.keys(bucket).filter((key) => key.startsWith(prefix));
    expect(keys).not.toEqual([]);
    for (const key of keys) expect(await open(key)).toMatchObject(bucket[key]);
  });
});

test.each(sample("messages.json"))("a message of $queue opens whole: %#", ({ queue, body }) => {
  const opened = queue.includes("work") ? workItemSchema.parse(JSON.parse(body)) : readNotification(body);
  expect(opened).toMatchObject(JSON.parse(body.replace('"cause":', '"trigger":')));
});

test.each(readdirSync(join(SAMPLES, "state/fieldwarden")))("the journal %s opens whole", async (file) => {
  vi.stubEnv("XDG_STATE_HOME", join(SAMPLES, "state"));
  const text = readFileSync(join(SAMPLES, "state/fieldwarden", file), "utf8");
  const lines = text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const expected = lines
    .filter(({ entry }) => entry)
    .map(({ entry, kubeconfig }) => ({ entry, kubeconfig, state: lines.findLast(({ id }) => id === entry.id).state }));
  expect(await readRun(file.replace(".jsonl", ""))).toMatchObject(expected);
});

test("both kinds of policy open whole", async () => {
  const file = join(SAMPLES, "policy/direct.yaml");
  const [written] = parseYamlDocuments(readFileSync(file, "utf8"), file);
  expect(await readYamlFile(file, policySchema)).toMatchObject(written.value);
  const { policy } = sample("policy/fleet.json");
  expect(fleetPolicySchema.parse(policy)).toMatchObject(policy);
});

test("a key that is renamed counts as lost, and one that is added does not", () => {
  const frozen = { findings: [{ rule: "a" }, { paths: [] }] };
  expect(lostKeys(frozen, { findings: [{ rule: "b", fields: [] }], more: 1 })).toEqual([".findings[].paths"]);
});
