import { Duration } from "aws-cdk-lib";
import { type IMetric, MathExpression, Metric } from "aws-cdk-lib/aws-cloudwatch";
import {
  GAUGES,
  METRIC_DIMENSION,
  METRIC_NAMESPACE,
  type Metric as MetricName,
} from "../../shared/fleet/model/deployment.ts";
import type { Queues } from "../service/queues.ts";
import type { Service } from "../service/service.ts";

const PERIOD = Duration.minutes(5);

/** What the alarms and the dashboard watch. */
export interface Watched {
  fleetName: string;
  queues: Queues;
  service: Service;
}

/** One of the metrics that the functions write into their logs. */
export function fleetMetric(fleetName: string, metricName: MetricName): Metric {
  return new Metric({
    namespace: METRIC_NAMESPACE,
    metricName,
    dimensionsMap: { [METRIC_DIMENSION]: fleetName },
    statistic: GAUGES.some((gauge) => gauge === metricName) ? "Maximum" : "Sum",
    period: PERIOD,
  });
}

/** SUM passes over a metric that has no data, as a quiet queue or function has. An alarm takes 10 metrics at most. */
export function total(label: string, metrics: IMetric[]): MathExpression {
  const usingMetrics = Object.fromEntries(metrics.map((metric, index) => [`m${index}`, metric]));
  return new MathExpression({ label, usingMetrics, expression: `SUM([${Object.keys(usingMetrics)}])`, period: PERIOD });
}
