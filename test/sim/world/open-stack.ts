// Takes the place of cli/fleet/open-stack.ts: see command-line.ts.
import { currentInvocation, type Invocation } from "./invocation.ts";

export const stacks = new WeakMap<Invocation, object>();

export async function openStack(): Promise<object> {
  return { caller: async () => "arn:aws:iam::000000000000:user/operator", ...stacks.get(currentInvocation()) };
}
