export interface LogLine {
  function: string;
  text: string;
  json?: Record<string, unknown>;
}

export interface MetricValue {
  function: string;
  namespace: string;
  name: string;
  value: number;
  unit: string;
  dimensions: Record<string, string>;
}

export interface InvocationRecord {
  function: string;
  /** The handler's own time, without a cold start. */
  milliseconds: number;
  processorMilliseconds: number;
  /** Of its process, so far. */
  peakMegabytes: number;
  error?: string;
}

interface MetricDirective {
  Namespace: string;
  Dimensions: string[][];
  Metrics: { Name: string; Unit: string }[];
}

export function parseLine(functionName: string, text: string): LogLine {
  try {
    return { function: functionName, text, json: text.startsWith("{") ? JSON.parse(text) : undefined };
  } catch {
    return { function: functionName, text };
  }
}

/** Does CloudWatch's part: keeps what functions print, and reads the metrics embedded in it. */
export class Telemetry {
  readonly logs: LogLine[] = [];
  readonly metrics: MetricValue[] = [];
  readonly invocations: InvocationRecord[] = [];

  record(line: LogLine): void {
    this.logs.push(line);
    const embedded = line.json?._aws as { CloudWatchMetrics: MetricDirective[] } | undefined;
    for (const directive of embedded?.CloudWatchMetrics ?? []) this.metrics.push(...valuesOf(directive, line));
  }
}

function valuesOf({ Namespace, Dimensions, Metrics }: MetricDirective, line: LogLine): MetricValue[] {
  const fields = line.json ?? {};
  const dimensions = Object.fromEntries(Dimensions.flat().map((name) => [name, String(fields[name])]));
  const source = { function: line.function, namespace: Namespace, dimensions };
  return Metrics.flatMap(({ Name, Unit }) =>
    [fields[Name]].flat().map((value) => ({ ...source, name: Name, unit: Unit, value: Number(value) })),
  );
}
