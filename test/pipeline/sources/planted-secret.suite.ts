import { gunzipSync } from "node:zlib";
import { DynamoDBClient, ScanCommand } from "@aws-sdk/client-dynamodb";
import { expect, test } from "vitest";
import { APPLIER } from "../../../dev/actors.ts";
import { CLI } from "../../../dev/local-stack/local-stack.ts";
import { runProgram } from "../../../dev/run-program.ts";
import { BUCKET_PREFIXES, WEBHOOK_PATH } from "../../../shared/fleet/model/deployment.ts";
import { isGzip } from "../../../shared/formats/gzip.ts";
import { base64 } from "../../support/loopback.ts";
import { aksRecord, cloudWatchData, eventList, gkeEntry, pubSubPush } from "../../unit/formats/audit-events.ts";
import { fleet } from "../support/shared.ts";
import { registerWithSources } from "./scene.ts";

const PLANTED = "planted-7f3a9c1e5b2d4086";
const LOG_GROUP = "/aws/eks/vault/cluster";

/** As it is, and in base64 at each of the three alignments, once or twice over. */
const encodingsOf = (text) => [0, 1, 2].map((shift) => base64(text.slice(shift)).slice(0, -4));
const SPELLINGS = [PLANTED, ...encodingsOf(PLANTED), ...encodingsOf(PLANTED).flatMap(encodingsOf)];
const holdsIt = (text) => SPELLINGS.some((spelling) => text.includes(spelling));
const asText = (bytes) => Buffer.from(isGzip(bytes) ? gunzipSync(bytes) : bytes).toString();
const unpacked = (value) =>
  JSON.stringify(value, (_, each) => (each?.type === "Buffer" ? asText(Buffer.from(each.data)) : each));

function secret(...keys) {
  const data = Object.fromEntries(keys.map((key) => [key, base64(`${PLANTED}-${key}`)]));
  return { apiVersion: "v1", kind: "Secret", metadata: { name: "vault" }, data };
}

test("a Secret's value is in its manifests and its before-image, and nowhere else", async () => {
  const [server] = fleet.servers;
  const { stack, operator } = fleet;
  const [older, newer] = [secret("kept", "dropped"), secret("kept")];
  const token = await registerWithSources(fleet, "vault", { logGroup: LOG_GROUP });
  await fleet.setPolicy({ mode: "observe" });
  const [actors] = await fleet.module("vault", { 1: [older], 2: [newer] });
  await fleet.notify("vault", "2", "applied", ["vault"]);
  // kubectl also copies the values into an annotation.
  await actors.clientSideApply(older);
  for (const version of [older, newer]) await actors.apply(version);
  await actors.patch(newer, { stringData: { edited: PLANTED } }, "kubectl-edit");

  const events = (await fleet.newAuditEvents("vault")).filter(({ objectRef }) => objectRef?.resource === "secrets");
  expect(holdsIt(JSON.stringify(events))).toBe(true);
  const edit = events.at(-1);
  const bodies = [
    eventList(...events, { ...edit, stageTimestamp: PLANTED }),
    pubSubPush(gkeEntry(edit)),
    aksRecord(edit),
  ];
  const places = { answers: [], commands: [] };
  for (const body of [...bodies.map((each) => JSON.stringify(each)), `{"items":[{"a":"${PLANTED}`]) {
    places.answers.push(await stack.post(WEBHOOK_PATH, { body, headers: { authorization: `Bearer ${token}` } }));
  }
  await stack.invoke("cloudwatch-logs", { awslogs: { data: cloudWatchData(events, { logGroup: LOG_GROUP }) } });
  await stack.idle();

  const show = async (...args) => places.commands.push(await stack.fleet(args));
  const direct = ["--kubeconfig", server.kubeconfigs.admin, "-n", "vault", "--applier", APPLIER, "--revert-edits"];
  const evidence = ["-f", fleet.file(newer), "--previous", fleet.file(older), "--audit-log", server.auditLog];
  for (const args of [
    ["explain", "secret/vault"],
    ...["table", "json", "html"].map((as) => ["scan", "-o", as, ...evidence]),
  ]) {
    places.commands.push(await runProgram(process.execPath, [CLI, ...args, ...direct]));
  }
  await show("findings", "--cluster", "vault");
  await show("report", "--file", "-");
  for (const { stdout } of places.commands) expect(stdout).toContain("dropped");

  await fleet.setPolicy();
  await fleet.tick();
  await show("replay", "--since", "1h");
  await stack.idle();
  // A Secret's value never goes without a person's word.
  const { causes } = await fleet.json("findings");
  await show("approve", causes.find(({ state }) => state === "needs-approval").id, "--reason", "unused");
  await fleet.tick(60);
  expect((await actors.get(newer)).data).not.toHaveProperty("dropped");
  await show("findings", "--closed", "-o", "json");
  await show("journal", "vault", "-o", "json");
  await show("undo", "vault", "--since", "1h", "--yes");
  await stack.idle();
  expect((await actors.get(newer)).data.dropped).toBe(older.data.dropped);
  await show("preflight", "vault", "-f", fleet.file(secret("kept", "added")), "--all", "-o", "json");
  await show("publish", "vault", "3", "-f", fleet.file(`kind: Secret\ndata:\n  key: *${PLANTED}\n`));

  const dynamo = new DynamoDBClient(stack.clientConfig);
  Object.assign(places, {
    logs: stack.logs,
    table: (await dynamo.send(new ScanCommand({ TableName: fleet.variables.table }))).Items,
    // Every message and item that ever was, also those that have gone since.
    sent: stack.calls.filter(({ service }) => service === "sqs" || service === "dynamodb").map(({ input }) => input),
  });
  for (const [name, prefix] of Object.entries(BUCKET_PREFIXES)) {
    const keys = await Array.fromAsync(operator.blobs.list(prefix));
    places[name] = await Promise.all(keys.map(async (key) => key + asText(await operator.blobs.get(key))));
  }

  for (const content of Object.values(places)) expect(content).not.toEqual([]);
  const holders = Object.keys(places).filter((place) => holdsIt(unpacked(places[place])));
  expect(holders).toEqual(["manifests", "journal", "preflight"]);
  expect(unpacked([places.logs, places.table, places.sent])).not.toContain(token);
});
