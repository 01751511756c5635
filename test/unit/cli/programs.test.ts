import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { withCommand } from "../../../cli/direct/programs/dispatch.ts";
import { CommandLine, flagsIn } from "../../../cli/direct/programs/flags.ts";
import { HELM_FLAGS } from "../../../cli/direct/programs/helm-flags.ts";
import { HELMFILE_FLAGS } from "../../../cli/direct/programs/helmfile-settings.ts";
import { kubectl } from "../../../cli/direct/programs/kubectl.ts";
import { withoutSecrets } from "../../../cli/direct/secrets.ts";
import { HELMS } from "../../support/helm.ts";

const printedBy = (program, ...args) => execFileSync(program, args, { encoding: "utf8" });
const spelling = ({ name, short, takesValue }) => `${name}${short ? `,${short}` : ""}${takesValue ? "=" : ""}`;
const lacking = (table, spellings) => spellings.filter((each) => !flagsIn(table).map(spelling).includes(each));

/** A type after the name means a value, unless that is optional, as in `--wait WaitStrategy[=watcher]`. */
function flagsInHelp(text) {
  const lines = text.slice(text.indexOf("\nFlags:")).matchAll(/^ {2}(?:-(\w),| {3}) --([\w-]+)(?: (\S+))?/gm);
  return [...lines].map(([, short, name, type]) => spelling({ name, short, takesValue: type && !type.includes("[=") }));
}

test.each(Object.entries(HELMS))("the table has every flag of %s", (_, helm) => {
  const flags = flagsInHelp(printedBy(helm, "upgrade", "--help"));
  expect(flags).toEqual(expect.arrayContaining(["install,i", "values,f=", "dry-run"]));
  expect(lacking(HELM_FLAGS, flags)).toEqual([]);
});

test.skipIf(!process.env.HELMFILE_BIN).each(["apply", "sync"])("the table has every flag of helmfile %s", (verb) => {
  const flags = flagsInHelp(printedBy(join(process.env.HELMFILE_BIN, "helmfile"), verb, "--help"));
  expect(flags).toEqual(expect.arrayContaining(["environment,e=", "skip-crds"]));
  expect(lacking(HELMFILE_FLAGS, flags)).toEqual([]);
});

test("the table has every flag of kubectl apply", () => {
  const text = printedBy("kubectl", "apply", "--help") + printedBy("kubectl", "options");
  const flags = [...text.matchAll(/^ {4}(?:-(\w), )?--([\w-]+)=(.*):$/gm)].map(([, short, name, usual]) => {
    const isOptional = /^(true|false)$/.test(usual) || ["cascade", "dry-run", "validate"].includes(name);
    return spelling({ name, short, takesValue: !isOptional });
  });
  expect(flags).toEqual(expect.arrayContaining(["filename,f=", "server-side", "context="]));
  expect(lacking(kubectl.flags, flags)).toEqual([]);
});

test("words are read as Helm reads them", () => {
  const words = "helm -nshop upgrade -if a.yaml --wait web --description --dry-run --force=false -- -chart".split(" ");
  const command = new CommandLine(words, HELM_FLAGS);
  expect([command.operands, command.shown]).toEqual([["upgrade", "web", "-chart"], words]);
  expect(command.wordsOf(...Object.keys(HELM_FLAGS)).join(" ")).toBe(
    "--namespace=shop --install --values=a.yaml --wait --description=--dry-run --force=false",
  );
  expect([command.isOn("install"), command.isOn("force")]).toEqual([true, false]);
});

test.each([
  ["helm upgrade web ./chart --replace-all=hunter2 -z", /^(?!.*hunter2).*--replace-all and -z/],
  ["helm upgrade web ./chart --description", /--description needs a value/],
  ["helm uninstall web", /reads helm upgrade/],
  ["helm upgrade web", /a release and a chart/],
  ["./deploy-with-helm.sh upgrade web ./chart", /not a deployer's program/],
  ["kubectl delete -f a.yaml", /reads kubectl apply/],
  ["kubectl apply -f a.yaml --overwrite=false", /--overwrite=false/],
  ["kubectl apply -f a.yaml -o wide", /that value of --output/],
  ["helmfile destroy", /apply and sync/],
])("%s is not run", async (line, cause) => {
  await expect(withCommand({ words: line.split(" ") })).rejects.toThrow(cause);
});

test("no value of --set is shown, whole, cut or encoded, unless it names an object", async () => {
  const long = "a-token-of-more-than-twelve-letters";
  const given = ["--set", `pin=71,list={first,second},name=shop-web,token=${long}`, '--set-json=a={"b":"in json"}'];
  const login = ["--password", "opensesame", "--repo=https://me:mine@charts.test"];
  const { command } = await withCommand({ words: ["helm", "upgrade", "web", "chart", ...given, ...login] });
  expect(command.shown.slice(4)).toEqual(
    ["set", "set-json", "password", "repo"].map((name) => `--${name}=<as before>`),
  );
  const result = {
    releases: [{ name: "shop-web" }],
    message: `shop-web has first, second, in json, opensesame, ${btoa("second")} and …${long.slice(9, 25)}… in 71 ways`,
    changes: [{ after: '"71"' }, { after: 71 }, { after: "710" }],
  };
  expect(withoutSecrets(result, command.secrets)).toEqual({
    releases: [{ name: "shop-web" }],
    message: "shop-web has (value), (value), (value), (value), (value) and …(value)… in 71 ways",
    changes: [{ after: "(value)" }, { after: "(value)" }, { after: "710" }],
  });
});
