// With no server-side applier to prune an obstacle, it has to go at once. This finds the least that must change with it.
import type { Obstacle, Rehearsal } from "../ownership/diagnosis.ts";
import { diff, editToMatch } from "../ownership/diff.ts";
import type { Edit } from "../ownership/edit.ts";
import type { KubeObject } from "../ownership/object.ts";
import { OWN_MANAGER } from "../ownership/owners.ts";
import { samePath, valueAt } from "../ownership/path.ts";
import { guardedWrite } from "../ownership/plan.ts";
import { rootOf, shapeOf } from "../ownership/tree.ts";
import type { Address, KubeApi } from "./kube-api.ts";
import { isRefusal } from "./refusal.ts";

export async function withCoupledValues(
  api: KubeApi,
  address: Address,
  live: KubeObject,
  rehearsal: Rehearsal,
): Promise<Rehearsal> {
  const { result } = rehearsal;
  if (!result) return rehearsal;
  const target = rootOf(result, shapeOf(live, result));

  const staysAway = async ({ path }: Obstacle, coupled: Edit[]): Promise<boolean> => {
    try {
      const after = await api.patch(address, guardedWrite(live, [{ path }, ...coupled]).patch, {
        manager: OWN_MANAGER,
        dryRun: true,
      });
      return valueAt(after, path) === undefined;
    } catch (error) {
      if (!isRefusal(error)) throw error;
      return false;
    }
  };
  const couple = async (obstacle: Obstacle): Promise<Obstacle> => {
    const siblings = diff(live, result)
      .filter(({ path }) => samePath(path.slice(0, -1), obstacle.path.slice(0, -1)) && !samePath(path, obstacle.path))
      .map(({ path }) => editToMatch(target, path));
    for (const coupled of [[], ...siblings.map((sibling) => [sibling])]) {
      if (await staysAway(obstacle, coupled)) return { ...obstacle, coupled };
    }
    return { ...obstacle, kept: "it cannot go without more of the upgrade, which is the applier's to make" };
  };

  const obstacles: Obstacle[] = [];
  for (const obstacle of rehearsal.obstacles) obstacles.push(obstacle.kept ? obstacle : await couple(obstacle));
  return { ...rehearsal, obstacles };
}
