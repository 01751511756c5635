import { expect, test } from "vitest";
import { chatMessageOf } from "../../../shared/aws/chat-message.ts";

test("a name from a cluster neither mentions anyone nor makes a link", () => {
  const message = "Role <!channel> @here [a](https://example.com) `b` lost health.";
  const { content } = chatMessageOf(
    { id: "1", type: "regressed", message, command: "fieldwarden fleet status" },
    "prod",
  );
  expect(content.description).not.toMatch(/[<>`]|@here|\]\(|:\/\//);
  expect(content.description).toContain("lost health");
});
