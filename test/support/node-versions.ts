import { delimiter, dirname } from "node:path";

const withFirst = (folder) => `${folder}${delimiter}${process.env.PATH}`;

/** A PATH for each Node that users run. The older one is missing only where the tools did not come from conda. */
export const NODE_PATHS = {
  ...(process.env.PREVIOUS_MAJORS_BIN ? { 20: withFirst(process.env.PREVIOUS_MAJORS_BIN) } : {}),
  24: withFirst(dirname(process.execPath)),
};

export const OLDEST_NODE_PATH = NODE_PATHS[20] ?? NODE_PATHS[24];
