// Loaded ahead of a function or the CLI, so that a test can skip a soak or a backoff instead of waiting for it.
const RealDate = Date;

function shiftedNow(): number {
  return RealDate.now() + Number(process.env.LOCAL_STACK_CLOCK_SHIFT_MS ?? 0);
}

globalThis.Date = new Proxy(RealDate, {
  construct: (target, args, newTarget) => Reflect.construct(target, args.length > 0 ? args : [shiftedNow()], newTarget),
  get: (target, property) => (property === "now" ? shiftedNow : Reflect.get(target, property)),
});
