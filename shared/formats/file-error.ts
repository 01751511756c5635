const REASONS: Record<string, string> = {
  ENOENT: "no such file or folder",
  ENOTDIR: "no such file or folder",
  EACCES: "permission denied",
  EISDIR: "it is a folder",
};

/** A failure to open or read a file, in one plain line. */
export function cannotRead(what: string, cause: unknown): Error {
  const { code = "", message } = cause as NodeJS.ErrnoException;
  return new Error(`cannot read ${what}: ${REASONS[code] ?? message}`, { cause });
}
