import { openFindingsCounter } from "../shared/fleet/operate/open-findings.ts";
import type { EventSink } from "../shared/fleet/ports.ts";
import { runSchedule } from "../shared/fleet/schedule/schedule.ts";
import { baseFleet, beforeTimeout, instrumented, once, variable } from "./support/runtime.ts";

/** Most runs have nothing to tell, so the SNS client loads on first use. */
const topic = once(async (): Promise<EventSink> => {
  const { SnsEvents } = await import("../shared/aws/sns-events.ts");
  return new SnsEvents({ events: variable("eventTopicArn"), chat: variable("chatTopicArn") }, variable("fleetName"));
});

const events: EventSink = { publish: async (event) => (await topic()).publish(event) };
const scheduler = once(() => ({ ...baseFleet(), events }));

const countOpenFindings = once(() => openFindingsCounter(baseFleet()));

export const handler = instrumented<unknown, void>(async (_event, context) => {
  const wrapUp = beforeTimeout(context, 0.25);
  await runSchedule(scheduler(), { trace: context.awsRequestId, stopFanningOut: beforeTimeout(context, 0.6), wrapUp });
  await countOpenFindings()(wrapUp);
});
