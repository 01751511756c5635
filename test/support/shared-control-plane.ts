import { startControlPlane } from "../../dev/control-plane.ts";

/** One API server for all engine tests; each test takes a namespace of its own. */
export default async function start(project) {
  const { stop, ...access } = await startControlPlane();
  project.provide("controlPlane", access);
  return stop;
}
