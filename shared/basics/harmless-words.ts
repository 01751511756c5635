/** The server's fixed phrases, which quote no value. */
const HARMLESS = [
  /metadata\.managedFields must be nil/,
  /resourceVersion should not be set on objects to be created/,
  /the object has been modified/,
  /field is immutable/,
  /exceeded quota/,
  /invalid ownership metadata/,
  /illegal base64 data/,
  /(context deadline exceeded|timed out waiting for the condition)/,
  /admission webhook "[\w.-]+" denied the request/,
  /conflicts? with "[\w./-]+"/,
];

/** What can be shown of an error that may quote a Secret. */
export function harmlessPartOf(message: string): string | undefined {
  return HARMLESS.flatMap((phrase) => phrase.exec(message)?.[0] ?? []).join(", ") || undefined;
}
