import { dig } from "../../shared/basics/json.ts";
import type { KubeObject } from "../../shared/fields/object.ts";
import type { Actors } from "../actors.ts";
import { rawRequest } from "../cluster-access.ts";
import { deploy, writeChart } from "./deployers.ts";
import type { Step } from "./history.ts";
import { withOptions } from "./settings.ts";

/** Brings a history's past about, in the namespace of `actors`. */
export async function play(actors: Actors, past: Step[]): Promise<void> {
  for (const step of past) {
    if (step.action === "deploy") {
      // The past has no mistakes in it, and looking for them takes much of a deployer's time.
      const flag = step.deployer.startsWith("helm") ? "--disable-openapi-validation" : "--validate=false";
      const error = await deploy(actors, step.deployer, writeChart(actors, step.objects, step.defaults), [
        flag,
        ...(step.flags ?? []),
      ]);
      if (error && step === past[0]) throw new Error(`the install failed: ${error}`);
    } else await meddle(actors, step);
  }
}

type Meddling = Exclude<Step, { action: "deploy" }>;

export async function meddle(actors: Actors, step: Meddling): Promise<void> {
  await send(actors, step).catch((error: Error) => {
    // An edit that the server refuses is simply not part of the history.
    if (!/^\w+ \S+: (400|404|409|422|500) /.test(error.message)) throw error;
  });
}

async function send(actors: Actors, step: Meddling): Promise<unknown> {
  const { object } = step;
  switch (step.action) {
    case "edit": {
      const body = withOptions(await actors.get(object), [step.option]);
      return actors.send("PUT", `${actors.path(object)}?fieldManager=${step.manager}`, { body });
    }
    case "apply":
      return actors.apply(object, { manager: step.manager });
    case "create":
      return actors.create(object, step.manager);
    case "scale":
      return actors.patch(object, { spec: { replicas: 7 } }, "kube-controller-manager", {
        type: "merge",
        subresource: "scale",
      });
    case "limit": {
      // No controller runs here to give a quota its status.
      const hard = dig(await actors.create(object, "admin"), "spec", "hard") ?? {};
      const status = { hard, used: Object.fromEntries(Object.keys(hard).map((key) => [key, "0"])) };
      return actors.patch(object, { status }, "quotas", { type: "merge", subresource: "status" });
    }
    case "delete":
      return actors.send("DELETE", `${actors.path(object)}?propagationPolicy=Background`);
  }
}

export async function read(actors: Actors, object: KubeObject): Promise<KubeObject | undefined> {
  const { status, text } = await rawRequest(actors.access, "GET", actors.path(object));
  if (status !== 200 && status !== 404) throw new Error(`GET ${actors.path(object)}: ${status} ${text}`);
  return status === 200 ? JSON.parse(text) : undefined;
}
