import { isJsonObject } from "../../basics/json.ts";
import { InputError, tooLarge } from "../input-error.ts";
import { parseUntrustedJson } from "../json-text.ts";
import { LIMITS } from "../limits.ts";

const SOURCE = "the notification";
const MOST_ENVELOPES = 3;

/** The payload of a queue message that was sent directly, through SNS, through EventBridge, or through both. */
export function unwrapNotification(body: string): unknown {
  if (Buffer.byteLength(body) > LIMITS.notificationBytes) throw tooLarge(SOURCE, LIMITS.notificationBytes);
  let payload = parseUntrustedJson(body.replace(/^\uFEFF/, ""), SOURCE);
  for (let opened = 0; opened <= MOST_ENVELOPES; opened++) {
    if (!isJsonObject(payload)) throw new InputError("malformed", `${SOURCE} is not a JSON object`);
    if (payload.Type === "Notification" && typeof payload.Message === "string") {
      payload = parseUntrustedJson(payload.Message, "the SNS message");
    } else if ("detail-type" in payload && "detail" in payload) {
      payload = payload.detail;
    } else if (payload.Type === "SubscriptionConfirmation") {
      throw new InputError("refused", "this is an SNS subscription that waits for the queue's owner to confirm it");
    } else {
      return payload;
    }
  }
  throw new InputError("malformed", `${SOURCE} is inside more than ${MOST_ENVELOPES} envelopes`);
}
