import { expect } from "vitest";
import { configMap, plain, toMain, variable, withoutTls, withTls, workload } from "../support/objects.ts";
import { recordedTests } from "./recorder.ts";

const test = recordedTests("orphaned-field");
const POD = ".spec.template.spec";
const codes = ({ risks }) => risks?.map(({ code }) => code);
const [KEYS_1, KEYS_2] = [configMap({ kept: "1", old: "1" }), configMap({ kept: "1" })];

test(
  "a dropped volume goes with its mount and variable, and no default is listed",
  (scene) => scene.upgradeOverStaleOwner(withTls(), withoutTls()),
  async (scan) => {
    const paths = [
      `${POD}.volumes[name="tls"]`,
      `${POD}.containers[name="main"].env[name="TLS_PATH"]`,
      `${POD}.containers[name="main"].volumeMounts[mountPath="/tls"]`,
    ];
    const planned = { outcome: "planned", restartsPods: true, managers: ["kubectl-client-side-apply"], paths };
    expect((await scan()).finding("orphaned-field")).toMatchObject({ ...planned, evidence: "ownership" });
    const proven = await scan({ previous: [withTls()], current: [withoutTls()] });
    expect(proven.finding("orphaned-field")).toMatchObject({ ...planned, evidence: "manifest" });
  },
);

test(
  "with nobody watching, ownership is evidence only if the policy says so",
  (scene) => scene.upgradeOverStaleOwner(KEYS_1, KEYS_2),
  async (scan) => {
    const outcome = async (options) => (await scan({ attended: false, ...options })).finding("orphaned-field")?.outcome;
    expect(await outcome()).toBe("reported");
    expect(await outcome({ policy: { evidence: ["ownership"] } })).toBe("planned");
    expect(await outcome({ previous: [KEYS_1], current: [KEYS_2] })).toBe("planned");
  },
);

test(
  "the policy can observe the rule, turn it off, or protect the field",
  (scene) => scene.upgradeOverStaleOwner(KEYS_1, KEYS_2),
  async (scan) => {
    const under = async (policy) => (await scan({ policy })).finding("orphaned-field");
    expect(await under({ rules: { "orphaned-field": "observe" } })).toMatchObject({
      outcome: "reported",
      reason: "policy",
    });
    expect(await under({ rules: { "orphaned-field": "off" } })).toBeUndefined();
    expect((await under({ protected: [{ path: ".data.old" }] }))?.outcome).not.toBe("planned");
  },
);

const PINNED = workload({ pod: { nodeSelector: { pool: "gpu" } } });

test(
  "a field that is not plain is held, unless an earlier version declared it",
  (scene) => scene.upgradeOverStaleOwner(PINNED, workload()),
  async (scan) => {
    const held = (await scan()).finding("orphaned-field");
    expect([held.outcome, held.reason, codes(held)]).toEqual(["reported", "held", ["weak-evidence"]]);
    expect((await scan({ accepts: ({ id }) => id === held.id })).finding("orphaned-field").outcome).toBe("planned");
    const proven = await scan({ previous: [PINNED], current: [workload()] });
    expect(proven.finding("orphaned-field").outcome).toBe("planned");
  },
);

test(
  "what no known version declared is held",
  (scene) => scene.upgradeOverStaleOwner(KEYS_1, KEYS_2),
  async (scan) => {
    const { finding } = await scan({ previous: [configMap({ kept: "0" })], current: [KEYS_2] });
    expect(codes(finding("orphaned-field"))).toContain("never-declared");
  },
);

test(
  "nothing goes under an applier that declares a part of the object",
  (scene) => scene.upgradeOverStaleOwner(KEYS_1, KEYS_2, "Terraform"),
  async (scan) => {
    const { finding } = await scan({ policy: { appliers: ["Terraform"] } });
    expect(codes(finding("orphaned-field"))).toContain("partial-applier");
  },
);

const secret = (...keys) =>
  plain("Secret", { data: Object.fromEntries(keys.map((key) => [key, btoa("placeholder")])) });

test(
  "a key that another workload requires is held, and its value is not shown",
  async (scene) => {
    await scene.upgradeOverStaleOwner(secret("user", "password"), secret("user"));
    const env = [{ name: "PASSWORD", valueFrom: { secretKeyRef: { name: "shop", key: "password" } } }];
    await scene.create(workload({ name: "billing", container: { env } }), "other-team");
  },
  async (scan) => {
    const found = (await scan({ previous: [secret("user", "password")], current: [secret("user")] })).finding(
      "orphaned-field",
    );
    expect(found).toMatchObject({
      reason: "held",
      risks: [{ code: "precious" }, { code: "in-use", message: expect.stringContaining("billing") }],
    });
    expect(JSON.stringify(found)).not.toContain(btoa("placeholder"));
  },
);

test(
  "what a controller adds is no orphan",
  async (scene) => {
    await scene.apply(workload());
    await scene.patch(workload(), toMain({ env: [variable("TRACE")] }), "injector");
  },
  async (scan) => expect(await scan()).toMatchObject({ examined: 1, said: [] }),
);
