export interface Result {
  verdict: "ok" | "warning" | "failed";
  /** What was found, and what to do about it. */
  detail: string;
}

export const ok = (detail: string): Result => ({ verdict: "ok", detail });
export const warning = (detail: string): Result => ({ verdict: "warning", detail });
export const failed = (detail: string): Result => ({ verdict: "failed", detail });
