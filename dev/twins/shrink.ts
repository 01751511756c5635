// Cuts a failing history down to what it takes to fail.
import type { History } from "./history.ts";
import { FEATURES, type FeatureName, featuresIn, kindOf, objectOf } from "./module.ts";
import type { Harm } from "./oracle.ts";
import { beyond, overlap, valuesOf } from "./values.ts";

/** Resolves to the shortest history found that still ends in a harm of the same type. */
export async function shrink(
  history: History,
  harm: Harm,
  harmsIn: (history: History) => Promise<Harm[]>,
): Promise<History> {
  let shortest = history;
  const tryOut = async (candidate: History): Promise<void> => {
    if (JSON.stringify(candidate) === JSON.stringify(shortest)) return;
    if ((await harmsIn(candidate)).some(({ type }) => type === harm.type)) shortest = candidate;
  };

  // The harm's own feature is usually enough, and trying that first saves many trials.
  await tryOut(
    without(
      shortest,
      featuresOf(shortest).filter((name) => !isAt(name, harm.place)),
    ),
  );
  for (const name of featuresOf(shortest)) await tryOut(without(shortest, [name]));
  for (const option of Object.keys(shortest.repair)) {
    await tryOut({ ...shortest, repair: { ...shortest.repair, [option]: undefined } });
  }
  for (let index = shortest.past.length - 1; index >= 0 && shortest.past.length > 1; index--) {
    await tryOut({ ...shortest, past: shortest.past.toSpliced(index, 1) });
  }
  return shortest;
}

const isSettings = (key: string): boolean => key === "version" || key === "site" || key === "set";

function featuresOf(history: History): FeatureName[] {
  const names: FeatureName[] = [];
  JSON.stringify(history, (key, value) => {
    if (isSettings(key)) names.push(...featuresIn(value));
    return value;
  });
  return [...new Set(names)];
}

/** Objects and edits that have no feature left go too, though never the last object. */
function without(history: History, names: FeatureName[]): History {
  const rest: History = JSON.parse(JSON.stringify(history), (key, value) =>
    isSettings(key)
      ? Object.fromEntries(Object.entries(value).filter(([name]) => !names.includes(name as FeatureName)))
      : value,
  );
  const kinds = rest.kinds.filter((kind) => featuresOf(rest).map(kindOf).includes(kind));
  const past = rest.past.filter((step) => !("set" in step) || featuresIn(step.set).length > 0);
  return kinds.length > 0 ? { ...rest, kinds, past } : history;
}

function isAt(name: FeatureName, place = ""): boolean {
  const valuesWith = (option: string) => valuesOf([objectOf(kindOf(name), { [name]: option }, "any")]);
  const places = Object.keys(FEATURES[name].options).flatMap((option) => [
    ...beyond(valuesWith(option), valuesWith("none")).keys(),
  ]);
  return places.some((each) => overlap(each, place));
}
