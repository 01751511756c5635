// What checks and spreads have in common. Each has a pure `step(state, event)`; `store/machines.ts` stores the result.

/** The effects are performed once the state is stored. Whatever must outlive a crash is in the state too. */
export interface Step<State, Effect = never> {
  state: State;
  effects: Effect[];
}

export interface LogEffect {
  type: "log";
  level: "info" | "warn" | "error";
  message: string;
  facts: Record<string, unknown>;
}

export function to<State, Effect = never>(state: State, ...effects: Effect[]): Step<State, Effect> {
  return { state, effects };
}

export function log(level: LogEffect["level"], message: string, facts: LogEffect["facts"]): LogEffect {
  return { type: "log", level, message, facts };
}
