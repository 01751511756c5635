// No emulator fails single entries of a batch, so a server of our own gives SQS's documented answers.
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { LOOPBACK } from "../../../dev/processes.ts";
import { messageBody, SqsQueue } from "../../../shared/aws/sqs-queue.ts";

async function queueThatFails(failureOf) {
  const batches = [];
  const server = createServer(async (request, response) => {
    const { Entries: entries } = await json(request);
    batches.push(entries);
    const failed = entries.flatMap((entry) => {
      const failure = failureOf(entry.MessageBody, batches.length);
      return failure ? [{ Id: entry.Id, Code: "InternalError", ...failure }] : [];
    });
    response
      .setHeader("content-type", "application/x-amz-json-1.0")
      .end(JSON.stringify({ Successful: [], Failed: failed }));
  }).listen(0, LOOPBACK);
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const endpoint = `http://${LOOPBACK}:${server.address().port}`;
  const credentials = { accessKeyId: "test", secretAccessKey: "test" };
  return { batches, queue: new SqsQueue(`${endpoint}/work.fifo`, { endpoint, region: "us-east-1", credentials }) };
}

const messages = (...bodies) => bodies.map((body) => ({ body, group: "eu-1" }));

test("an entry that failed is sent again alone, under the same deduplication id", async () => {
  const { queue, batches } = await queueThatFails(
    (body, attempt) => body === "b" && attempt === 1 && { SenderFault: false },
  );
  await queue.send(messages("a", "b", "c"));
  expect(batches.slice(1)).toEqual([[batches[0][1]]]);
});

test.each([
  [true, 1],
  [false, 3],
])("an entry that keeps failing is an error (sender's fault: %s)", async (SenderFault, attempts) => {
  const { queue, batches } = await queueThatFails((body) => body === "b" && { SenderFault });
  await expect(queue.send(messages("a", "b"))).rejects.toThrow("SQS did not store 1 of");
  expect(batches).toHaveLength(attempts);
});

test("batches stay within SQS's limits, and equal messages are not taken for duplicates", async () => {
  const { queue, batches } = await queueThatFails(() => false);
  await queue.send(messages(...Array(11).fill("same"), ...Array(2).fill("x".repeat(600_000))));
  expect(batches.map((batch) => batch.length)).toEqual([10, 2, 1]);
  expect(new Set(batches.flat().map((entry) => entry.MessageDeduplicationId)).size).toBe(13);
});

test("a body has no character that SQS refuses", () => {
  const name = "a\uffff\ufffe\ud800\u0000";
  expect(messageBody({ name })).toMatch(/^[ -~]+$/);
  expect(JSON.parse(messageBody({ name }))).toEqual({ name });
});
