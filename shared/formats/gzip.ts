import { gunzipSync } from "node:zlib";
import { InputError, tooLarge } from "./input-error.ts";

export function isGzip(bytes: Uint8Array): boolean {
  return bytes[0] === 0x1f && bytes[1] === 0x8b;
}

/** The bytes, decompressed if they are gzip. Decompression stops at `limit`. */
export function inflated(bytes: Uint8Array, limit: number, source: string): Uint8Array {
  if (bytes.length > limit) throw tooLarge(source, limit);
  if (!isGzip(bytes)) return bytes;
  try {
    return gunzipSync(bytes, { maxOutputLength: limit });
  } catch (error) {
    if (error instanceof RangeError) throw tooLarge(`${source}, once decompressed,`, limit);
    throw new InputError("malformed", `${source} is damaged gzip`);
  }
}
