import type { Settings } from "../../infra/app/settings.ts";

export interface LocalStackOptions {
  /** What `fieldwarden` in cdk.json would hold. */
  settings?: Settings;
  /** How soon a failed or killed delivery comes back. Default: 2. */
  visibilitySeconds?: number;
  /** The most processes of each function. Default: 2. */
  processes?: number;
  /** Seconds by function, instead of the template's. */
  timeouts?: Record<string, number>;
  /** More variables for each function and the CLI. */
  environment?: Record<string, string>;
  /** The webhook asks for client certificates that this PEM signed. */
  clientCa?: string;
  /** Another DynamoDB emulator, in place of moto's, which walks the whole table for each query. */
  dynamodbUrl?: string;
}
