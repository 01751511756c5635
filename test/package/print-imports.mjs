import { registerHooks } from "node:module";

registerHooks({
  load(url, context, nextLoad) {
    console.error(`imports ${url}`);
    return nextLoad(url, context);
  },
});
