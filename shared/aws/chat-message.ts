// An event as a custom notification of Amazon Q Developer in chat applications, which posts it to Slack or Teams.
import { shorten } from "../basics/words.ts";
import type { FleetEvent } from "../fleet/model/events.ts";

/** Well within what the service takes of a description. */
const MAX_DESCRIPTION_LENGTH = 2000;
const ZERO_WIDTH_SPACE = "\u200b";

const TITLES: Partial<Record<string, string>> = {
  halted: ":octagonal_sign: A repair has been halted",
  regressed: ":rotating_light: Workloads lost health after a repair",
  stalled: ":hourglass: A repair is not moving",
  unproven: ":grey_question: No pod has run a repair",
  "needs-approval": ":raised_hand: A repair waits for approval",
  "wrong-version": ":warning: A cluster runs an unknown version",
  "undo-refused": ":rotating_light: A repair could not be undone",
};

/** Names come from clusters, so none may mention a person, make a link or open a code span. */
function plain(text: string): string {
  return text
    .replaceAll("<", "‹")
    .replaceAll(">", "›")
    .replaceAll("`", "'")
    .replace(/@|\](?=\()|:(?=\/\/)/g, `$&${ZERO_WIDTH_SPACE}`);
}

export function chatMessageOf(event: FleetEvent, fleetName: string): object {
  const { id, type, message, command, cluster, module, cause, rollout } = event;
  const title = `${TITLES[type] ?? ":warning: A person is needed"} (${fleetName})`;
  return {
    version: "1.0",
    source: "custom",
    id,
    content: {
      textType: "client-markdown",
      title,
      description: plain(shorten(message, MAX_DESCRIPTION_LENGTH)),
      // A command holds only names that the fleet has checked.
      nextSteps: [`Run \`${command}\``],
      keywords: [module, cluster].flatMap((word) => (word ? shorten(word, 70) : [])),
    },
    // All that is said of one repair stays in one thread.
    metadata: {
      threadId: cause ?? rollout ?? cluster ?? id,
      summary: title,
      eventType: type,
      enableCustomActions: false,
    },
  };
}
