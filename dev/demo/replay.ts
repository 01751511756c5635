import { PurgeQueueCommand, SQSClient } from "@aws-sdk/client-sqs";
import { OUTPUTS } from "../../shared/fleet/model/deployment.ts";
import { SEARCH } from "./charts.ts";
import { chapter, say, verify } from "./narrator.ts";
import type { Stage } from "./stage.ts";

export async function replayLostEvents(stage: Stage): Promise<void> {
  const { stack, clusters } = stage;
  const QueueUrl = String(stack.outputs[OUTPUTS.workQueueUrl]);
  const keys = async (): Promise<string> => (await clusters.west.keysOf("Secret", "search")).join();

  chapter("6. Lost events are replayed");
  say(
    "On west, search 1.1.0 renames a Secret's key from user to username, and Helm 3 leaves the old key behind. Someone",
    "purges the work queue before it is read. The next sweep would find the key in some hours, but the events are in the",
    "archive, so there is no need to wait.",
  );
  await stack.pauseDelivery("remediate");
  await clusters.west.upgrade(3, "search", stage.saveChart(SEARCH["1.1.0"]));
  await stage.settle();
  const wasQueued = (await stack.messages(QueueUrl)).join().includes("search");
  await new SQSClient(stack.clientConfig).send(new PurgeQueueCommand({ QueueUrl }));
  stack.resumeDelivery();
  await stage.letPass(5);
  verify({
    "the upgrade's events were in the queue when it was purged": wasQueued,
    "five minutes later, west still has both keys": (await keys()) === "user,username",
  });

  await stage.show("replay", "--since", "10m", "--cluster", "west");
  await stage.settle();
  // No time has passed, so only the replay can have found it.
  const { stdout } = await stage.show("findings", "--module", "search");
  verify({
    "the fleet has found the old key": stdout.includes(".data.user"),
    "a Secret's value is precious, so it waits for a person":
      stdout.includes("needs-approval") && (await keys()) === "user,username",
  });
}
