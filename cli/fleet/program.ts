import { run as runWith } from "../program.ts";
import { addFleetCommands } from "./command.ts";

export const run = (args: string[]): Promise<void> => runWith(args, addFleetCommands);
