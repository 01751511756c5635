// Checks that the imitations, on which the quick tests rest, write what the real deployers write.
import { isDeepStrictEqual } from "node:util";
import { listAt } from "../../shared/basics/json.ts";
import { Actors } from "../actors.ts";
import type { ClusterAccess } from "../cluster-access.ts";
import { withOptions } from "../differential/settings.ts";
import { TEMPLATES } from "../differential/templates.ts";
import { fluxDiff, folderWith } from "./flux-trial.ts";
import { imitateArgoCd, imitateFlux } from "./imitations.ts";
import type { Trial } from "./product.ts";
import { RealApplication } from "./real-application.ts";
import type { ArgoCd } from "./real-argocd.ts";

/** One of each kind. Argo CD writes RBAC's kinds under a second name as well, which is not imitated. */
const OBJECTS = TEMPLATES.filter(({ base }) => base.kind !== "RoleBinding").map(({ base, settings }) =>
  withOptions(
    base,
    settings.slice(0, -1).map(([first = {}, second = first]) => second),
  ),
);

const DIFFERS_ANYWAY = /^(uid|resourceVersion|creationTimestamp|time|status|clusterIPs?|(.*\/)?controller-uid)$/;

const comparable = (value: unknown, namespace: string): unknown =>
  JSON.parse(JSON.stringify(value).replaceAll(namespace, "NAMESPACE"), (key, each) =>
    DIFFERS_ANYWAY.test(key) ? undefined : each,
  );

export async function compareArgoCdImitation(argoCd: ArgoCd, method: "client-side" | "server-side"): Promise<Trial> {
  const syncOptions = method === "server-side" ? ["ServerSideApply=true"] : [];
  const spec = { syncPolicy: { syncOptions } };
  const real = await Actors.inNewNamespace(argoCd.home.access, `real-${method}`);
  const imitated = await Actors.inNewNamespace(argoCd.home.access, `imitated-${method}`);
  const application = new RealApplication(argoCd, real.namespace);
  const revision = application.commit(OBJECTS);
  await application.configure(revision, spec);
  const error = await application.sync(revision, syncOptions);
  await application.status();
  const sources = [await application.get(), await imitateArgoCd(imitated, OBJECTS, spec)];
  await application.remove();

  const pairs = await Promise.all(OBJECTS.map((object) => Promise.all([real.get(object), imitated.get(object)])));
  const lists = sources.map((each) =>
    Object.fromEntries(listAt(each, "status", "resources").map((item) => [Object(item).name, item])),
  );
  const mistakes = [...pairs, lists].flatMap(([a, b]) => {
    const [wanted, got] = [comparable(a, real.namespace), comparable(b, imitated.namespace)];
    return isDeepStrictEqual(wanted, got)
      ? []
      : [`Argo CD wrote ${JSON.stringify(wanted)}, and the imitation ${JSON.stringify(got)}`];
  });
  return { outcomes: [], mistakes: error ? [error] : mistakes };
}

/** Flux finds no difference if the values, the labels and the inventory are as it would have left them. */
export async function compareFluxImitation(access: ClusterAccess): Promise<Trial> {
  const actors = await Actors.inNewNamespace(access, "imitated-flux");
  await imitateFlux(actors, OBJECTS);
  const same = await fluxDiff(actors, folderWith(OBJECTS));
  const fewer = await fluxDiff(actors, folderWith(OBJECTS.slice(0, 1)));
  const pruned = fewer.stdout.match(/ deleted$/gm)?.length;
  return {
    outcomes: [],
    mistakes: [
      ...(same.status === 0 ? [] : [`Flux would change what the imitation wrote: ${same.stdout}${same.stderr}`]),
      ...(pruned === OBJECTS.length - 1
        ? []
        : [`Flux reads the imitated inventory otherwise: ${fewer.stdout}${fewer.stderr}`]),
    ],
  };
}
