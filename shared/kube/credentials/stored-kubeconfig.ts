import { parseYamlDocuments } from "../../formats/yaml.ts";
import { checkStoredText, type StoredKubeconfig } from "./stored-rules.ts";

/** Checks one context of a kubeconfig, in YAML or JSON, and gives the form in which to store it. */
export function checkStoredKubeconfig(text: string, context?: string): StoredKubeconfig {
  return checkStoredText(text, (content, source) => parseYamlDocuments(content, source)[0]?.value, context);
}
