import { Duration, Stack } from "aws-cdk-lib";
import {
  Alarm,
  AlarmStatusWidget,
  Dashboard,
  GraphWidget,
  type IMetric,
  type IWidget,
  LogQueryWidget,
  type Metric,
  SingleValueWidget,
} from "aws-cdk-lib/aws-cloudwatch";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import type { IQueue } from "aws-cdk-lib/aws-sqs";
import type { Construct } from "constructs";
import { GAUGES, type Metric as MetricName } from "../../shared/fleet/model/deployment.ts";
import { fleetMetric, type Watched } from "./signals.ts";

const FULL_WIDTH = 24;

function graph(title: string, left: IMetric[]): IWidget {
  return new GraphWidget({ title, left, width: FULL_WIDTH / 3, leftYAxis: { min: 0, showUnits: false } });
}

function labelled<Source>(sources: Record<string, Source>, metricOf: (source: Source) => Metric): Metric[] {
  return Object.entries(sources).map(([label, source]) => metricOf(source).with({ label }));
}

/** Reads from the top: is anything wrong, what was repaired, what came in, and how the machinery is doing. */
export function createDashboard(
  scope: Construct,
  { fleetName, queues, service }: Watched,
  alarmNames: string[],
): Dashboard {
  const fleet = (...names: MetricName[]): Metric[] => names.map((name) => fleetMetric(fleetName, name));
  const ofFunctions = (metricOf: (handler: IFunction) => Metric): Metric[] =>
    labelled(service.functions, ({ handler }) => metricOf(handler));
  const depth = (queue: IQueue): Metric => queue.metricApproximateNumberOfMessagesVisible();
  const age = (queue: IQueue): Metric => queue.metricApproximateAgeOfOldestMessage();
  const live = { work: queues.work, notifications: queues.notifications };
  const dead = {
    work: queues.workDeadLetters,
    notifications: queues.notificationDeadLetters,
    "EKS logs": queues.lostAuditEvents,
  };
  const { api } = service.webhook;
  const requests = { all: api.metricCount(), "4xx": api.metricClientError(), "5xx": api.metricServerError() };

  // By name: moto, on which deployment is tested, makes no alarms and so cannot give their ARNs.
  const alarms = alarmNames.map((name, index) => Alarm.fromAlarmName(scope, `Shown${index}`, name));
  const totals = new SingleValueWidget({
    title: "In this time range",
    metrics: fleet("Passes", "Repairs", "RepairsHeld", "RepairsFailed", "RepairsUndone", "Regressions"),
    setPeriodToTimeRange: true,
    width: FULL_WIDTH,
  });
  // They are counted twice an hour.
  const findings = fleet(...GAUGES.filter((name) => name.startsWith("Findings"))).map((each) =>
    each.with({ period: Duration.hours(1) }),
  );
  const warnings = new LogQueryWidget({
    title: "Latest warnings and errors",
    logGroupNames: Object.values(service.functions).map(({ logGroup }) => logGroup.logGroupName),
    queryLines: [
      "fields @timestamp, level, cluster, message, reason",
      'filter level in ["WARN", "ERROR"]',
      "sort @timestamp desc",
      "limit 50",
    ],
    width: FULL_WIDTH,
  });

  return new Dashboard(scope, "Dashboard", {
    // Dashboards share one namespace across regions.
    dashboardName: `${fleetName}-${Stack.of(scope).region}`,
    defaultInterval: Duration.days(1),
    widgets: [
      [new AlarmStatusWidget({ title: "Alarms", alarms, width: FULL_WIDTH, height: 3 })],
      [totals],
      [new GraphWidget({ title: "Open findings", left: findings, stacked: true, width: FULL_WIDTH })],
      [
        graph("Repairs", fleet("Repairs", "RepairsHeld", "RepairsFailed", "RepairsUndone")),
        graph("Rollouts", fleet("Notifications", "Regressions", "HaltedRollouts")),
        graph("Checks", fleet("ChecksQueued", "Passes", "OverdueChecks", "ClustersUnreachable")),
      ],
      [
        graph("Audit events", fleet("EventsReceived", "EventsKept", "EventsMalformed")),
        graph("Webhook requests", [...labelled(requests, (metric) => metric), ...fleet("RequestsRefused")]),
        graph("Scheduler runs", fleet("SchedulerRuns")),
      ],
      [
        graph("Messages waiting", labelled(live, depth)),
        graph("Oldest message, seconds", labelled(live, age)),
        graph("Dead letters", [...labelled(dead, depth), ...fleet("DeadLetters")]),
      ],
      [
        graph(
          "Function errors",
          ofFunctions((handler) => handler.metricErrors()),
        ),
        graph(
          "Function throttles",
          ofFunctions((handler) => handler.metricThrottles()),
        ),
        graph(
          "Duration p99, milliseconds",
          ofFunctions((handler) => handler.metricDuration({ statistic: "p99" })),
        ),
      ],
      [warnings],
    ],
  });
}
