// Writes the JSON Schemas that editors check a policy and a fleet's settings against. A test fails while one is out of date.
import { writeFileSync } from "node:fs";
import { settingsFileJsonSchema } from "../shared/fleet/settings/file.ts";
import { policyJsonSchema } from "../shared/ownership/policy/policy-schema.ts";

for (const [name, schema] of Object.entries({ policy: policyJsonSchema(), fleet: settingsFileJsonSchema() })) {
  writeFileSync(new URL(`../${name}.schema.json`, import.meta.url), `${JSON.stringify(schema, null, 2)}\n`);
}
