import { json } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { createAuthority, serve } from "../support/loopback.ts";
import { gadget, gadgetDefinition } from "../support/objects.ts";
import { test } from "../support/scene.ts";

/** v1alpha1 calls `size` what v1 calls `count`. Resolves to the definition's `spec.conversion`. */
async function startRenamingWebhook() {
  const authority = createAuthority();
  const converted = ({ spec, ...object }, apiVersion) => ({
    ...object,
    apiVersion,
    spec: { [apiVersion.endsWith("/v1") ? "count" : "size"]: spec.count ?? spec.size },
  });
  const { url, stop } = await serve(async (request, answer) => {
    const { request: asked, ...review } = await json(request);
    const convertedObjects = asked.objects.map((object) => converted(object, asked.desiredAPIVersion));
    const response = { uid: asked.uid, result: { status: "Success" }, convertedObjects };
    answer.setHeader("content-type", "application/json").end(JSON.stringify({ ...review, response }));
  }, authority.issue("/CN=webhook"));
  onTestFinished(stop);
  const clientConfig = { url, caBundle: btoa(authority.cert) };
  return { strategy: "Webhook", webhook: { conversionReviewVersions: ["v1"], clientConfig } };
}

const schemaWith = (name) => ({ type: "object", properties: { [name]: { type: "integer" } } });
const [v1alpha1, v1] = [schemaWith("size"), schemaWith("count")];

for (const hasStaleOwner of [false, true]) {
  test(`a value outlives its version and the webhook that converts it${hasStaleOwner ? ", which kubectl holds too" : ""}`, async ({
    scene,
  }) => {
    const spec = { conversion: await startRenamingWebhook() };
    const storingOld = gadgetDefinition(scene.group, { v1, v1alpha1 }, spec);
    if (hasStaleOwner) await scene.create(storingOld, "kubectl-client-side-apply");
    await scene.define(storingOld);
    await scene.apply(gadget(`${scene.group}/v1alpha1`, { size: 3 }));
    await scene.define(gadgetDefinition(scene.group, { v1alpha1, v1 }, spec));

    const next = gadgetDefinition(scene.group, { v1 }, { conversion: { strategy: "None" } });
    expect((await scene.fix({ upgradeTo: [next] })).said).toContain("repaired crd-version");
    await scene.define(next);
    const renamed = (count) => gadget(`${scene.group}/v1`, { count });
    expect((await scene.get(renamed())).spec).toEqual({ count: 3 });
    expect((await scene.apply(renamed(4), { force: false })).spec).toEqual({ count: 4 });
  });
}
