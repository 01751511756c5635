import { InvalidArgumentError } from "commander";
import type { ReleaseName } from "../../shared/appliers/release.ts";

/** The value of `--helm-release`. */
export function helmRelease(text: string): ReleaseName {
  const [, namespace, name] = /^([a-z0-9-]{1,63})\/([a-z0-9.-]{1,53})$/.exec(text) ?? [];
  if (!namespace || !name) throw new InvalidArgumentError("Expected NAMESPACE/NAME.");
  return { namespace, name };
}
