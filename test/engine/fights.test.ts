import { expect } from "vitest";
import { APPLIER } from "../../dev/actors.ts";
import { configMap, plain, workload } from "../support/objects.ts";
import { test } from "../support/scene.ts";

/** Plays `rounds` of turns, and returns them as the audit stream would tell of them. */
async function takeTurns(
  turns,
  { rounds = 4, bodies = true, keep = () => true, target = { type: "configmaps", group: "" } } = {},
) {
  const writes = [];
  for (let round = 0; round < rounds; round++) {
    for (const [manager, write, subresource] of turns) {
      const at = new Date().toISOString();
      const { metadata } = await write(round);
      writes.push({
        manager,
        at,
        subresource,
        managedFields: bodies && !subresource ? metadata.managedFields : undefined,
      });
    }
  }
  return [{ target: { ...target, name: "shop" }, writes: writes.filter(keep) }];
}

const STREAMS = {
  "with bodies": {},
  "without bodies": { bodies: false },
  "without the applier's turns": { keep: ({ manager }) => manager !== APPLIER },
};
for (const [title, options] of Object.entries(STREAMS)) {
  const play = async (scene, data) => {
    const apply = () => scene.apply(configMap({ mode: "a" }));
    await apply();
    return takeTurns(
      [
        ["rival", (round) => scene.patch(configMap(), { data: data(round) }, "rival")],
        [APPLIER, apply],
      ],
      options,
    );
  };

  test(`a fight shows in a stream ${title}, although the loser has vanished`, async ({ scene }) => {
    const { findings } = await scene.fix({ writes: await play(scene, () => ({ mode: "b" })) });
    expect(findings).toMatchObject([{ rule: "contested-field", paths: [".data.mode"], managers: [APPLIER, "rival"] }]);
  });

  test(`two writers of different fields are no fight in a stream ${title}`, async ({ scene }) => {
    expect((await scene.fix({ writes: await play(scene, (round) => ({ seen: String(round) })) })).said).toEqual([]);
  });
}

test("a declared field that a controller keeps removing is not put back", async ({ scene }) => {
  const declared = configMap({ mode: "a", other: "1" });
  const writes = await takeTurns([
    [APPLIER, () => scene.apply(declared)],
    ["rival", () => scene.patch(declared, { data: { mode: null } }, "rival")],
  ]);
  const { said } = await scene.expectUntouched(declared, () => scene.fix({ current: [declared], writes }));
  expect(said).toEqual(["reported contested-field", "reported missed-change"]);
});

for (const bodies of [true, false]) {
  test(`an applier that has lost its only field is still in the fight (bodies: ${bodies})`, async ({ scene }) => {
    const turns = [
      [APPLIER, () => scene.apply(configMap({ mode: "a" }))],
      ["rival", () => scene.patch(configMap(), { data: { mode: "b" } }, "rival")],
    ];
    const { findings } = await scene.fix({ writes: await takeTurns(turns, { bodies }) });
    expect(findings).toMatchObject([{ rule: "contested-field", paths: [".data.mode"], managers: [APPLIER, "rival"] }]);
  });

  test(`deploys by kubectl that the applier then takes over are no fight (bodies: ${bodies})`, async ({ scene }) => {
    const kubectl = "kubectl-client-side-apply";
    await scene.create(configMap({}), kubectl);
    const [history] = await takeTurns(
      [[kubectl, (round) => scene.patch(configMap(), { data: { mode: String(round) } }, kubectl)]],
      { bodies },
    );
    const [takeover] = await takeTurns([[APPLIER, () => scene.apply(configMap({ mode: "new" }))]], {
      bodies,
      rounds: 1,
    });
    const { said } = await scene.fix({ writes: [{ ...history, writes: [...history.writes, ...takeover.writes] }] });
    expect(said).not.toContain("reported contested-field");
  });
}

test("a list to which a controller adds a new item each time that kapp wipes it", async ({ scene }) => {
  const account = plain("ServiceAccount", {}, { labels: { app: "shop" } });
  await scene.create(account, "kapp");
  const addToken = (round) => scene.patch(account, { secrets: [{ name: `token-${round}` }] }, "tokens");
  const replace = () => scene.send("PUT", `${scene.path(account)}?fieldManager=kapp`, { body: account });
  const writes = await takeTurns(
    [
      ["tokens", addToken],
      ["kapp", replace],
    ],
    { target: { type: "serviceaccounts", group: "" } },
  );
  const { findings } = await scene.fix({ writes, current: [account], policy: { appliers: ["kapp"] } });
  expect(findings).toMatchObject([{ rule: "contested-field", paths: [".secrets"], managers: ["kapp", "tokens"] }]);
});

for (const [replicas, paths] of [
  [undefined, []],
  [2, [".spec.replicas"]],
]) {
  test(`an autoscaler fights only an applier that declares replicas (${replicas})`, async ({ scene }) => {
    const scale = (round) =>
      scene.patch(workload(), { spec: { replicas: 5 + round } }, "autoscaler", { type: "merge", subresource: "scale" });
    const turns = [
      [APPLIER, () => scene.apply(workload({ spec: { replicas } }))],
      ["autoscaler", scale, "scale"],
    ];
    const { findings } = await scene.fix({
      writes: await takeTurns(turns, { target: { type: "deployments", group: "apps" } }),
    });
    expect(findings.flatMap((finding) => finding.paths)).toEqual(paths);
  });
}
