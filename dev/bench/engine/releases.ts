// `scan -A` with no flags on a cluster of healthy Helm releases, beside what people run today to find drift.
import pMap from "p-map";
import { Actors } from "../../actors.ts";
import type { ControlPlane } from "../../control-plane.ts";
import type { Row } from "../row.ts";
import { median, sum } from "../statistics.ts";
import { onControlPlane, timed, timedFieldwarden } from "./cluster.ts";
import { copyRelease, installSamples, OBJECTS_PER_RELEASE, REVISIONS, type Sample } from "./helm-releases.ts";

const RELEASES_PER_NAMESPACE = 10;
const ROUNDS = 3;
/** The baseline does the same work for each release, so it is timed on this many and scaled. */
const BASELINE_SAMPLE = 50;
const MIN_SPEED_UP = 50;
const MAX_MEGABYTES = 250;

const namespaceOf = (index: number): string => `team-${Math.floor(index / RELEASES_PER_NAMESPACE)}`;
const nameOf = (index: number): string => `app${index}`;
const range = (from: number, to: number): number[] => Array.from({ length: to - from }, (_, index) => from + index);

export function run(small = 50, large = 500): Promise<Row[]> {
  return onControlPlane(async (plane) => {
    const samples = await installSamples(plane);
    await addReleases(plane, samples, range(0, small));
    const first = await timeScan(plane, small);
    await addReleases(plane, samples, range(small, large));
    const { seconds, megabytes } = await timeScan(plane, large);
    const sampled = Math.min(BASELINE_SAMPLE, large);
    const baseline = ((await timeDiffs(plane, range(0, sampled))) / sampled) * large;

    const work = `scan -A of ${large} Helm releases with ${REVISIONS} revisions each`;
    const [each, eachOfFew] = [(seconds / large) * 1000, (first.seconds / small) * 1000];
    return [
      {
        work,
        measured: `${seconds.toFixed(2)} s`,
        baseline: `helm get manifest and kubectl diff, ${baseline.toFixed(0)} s (scaled from ${sampled} releases)`,
        ratio: baseline / seconds,
        target: `at least ${MIN_SPEED_UP} times as fast`,
        met: baseline >= MIN_SPEED_UP * seconds,
      },
      {
        work: `${work}, peak memory`,
        measured: `${megabytes.toFixed(0)} MB`,
        target: `under ${MAX_MEGABYTES} MB`,
        met: megabytes < MAX_MEGABYTES,
      },
      {
        work: `${work}, per release`,
        measured: `${each.toFixed(1)} ms`,
        baseline: `a scan of ${small}, ${eachOfFew.toFixed(1)} ms`,
        ratio: each / eachOfFew,
        target: "linear: at most 1.2 times",
        met: each <= 1.2 * eachOfFew,
      },
    ];
  });
}

async function addReleases(plane: ControlPlane, samples: Sample[], indexes: number[]): Promise<void> {
  for (const index of indexes.filter((each) => each % RELEASES_PER_NAMESPACE === 0))
    await Actors.inNewNamespace(plane, namespaceOf(index));
  const add = (index: number): Promise<void> =>
    copyRelease(samples[index % samples.length] as Sample, new Actors(plane, namespaceOf(index)), nameOf(index));
  await pMap(indexes, add, { concurrency: 8 });
}

/** A scan that has a finding or a gap exits with 1, which fails the benchmark. */
async function timeScan(plane: ControlPlane, releases: number): Promise<{ seconds: number; megabytes: number }> {
  const scans = await pMap(range(0, ROUNDS), () => timedFieldwarden(plane, ["scan", "-A"]), { concurrency: 1 });
  for (const { stdout } of scans) {
    const { checked } = JSON.parse(stdout).coverage;
    if (checked !== releases * OBJECTS_PER_RELEASE) throw new Error(`the scan checked ${checked} objects`);
  }
  return {
    seconds: median(scans.map(({ seconds }) => seconds)),
    megabytes: Math.max(...scans.map(({ megabytes }) => megabytes)),
  };
}

/** One release after another, as a shell loop does. The first diff only fills kubectl's discovery cache. */
async function timeDiffs(plane: ControlPlane, indexes: number[]): Promise<number> {
  const script = 'set -o pipefail; helm get manifest "$1" -n "$0" | kubectl diff -n "$0" -f -';
  const diff = (index: number): Promise<{ seconds: number }> =>
    timed(plane, "bash", ["-c", script, namespaceOf(index), nameOf(index)]);
  await diff(0);
  return sum((await pMap(indexes, diff, { concurrency: 1 })).map(({ seconds }) => seconds));
}
