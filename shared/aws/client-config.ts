/** The SDK has no deadline of its own, so one stalled call would use up a whole invocation. */
export function clientConfig(seconds = 10): { requestHandler: Record<string, number | boolean> } {
  return { requestHandler: { connectionTimeout: 3000, requestTimeout: seconds * 1000, throwOnRequestTimeout: true } };
}

export function isNamed(error: unknown, name: string): boolean {
  return error instanceof Error && error.name === name;
}
