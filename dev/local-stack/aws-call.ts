import type { IncomingMessage } from "node:http";

export interface AwsCall {
  /** A function's name, `operator` or `viewer`. */
  caller: string;
  /** Which of a function's processes made the call. */
  process?: number;
  service: string;
  operation: string;
  /** The request's parameters. For S3: Bucket, Key, Body and Prefix. */
  input: Record<string, unknown>;
  requestBytes: number;
  responseBytes: number;
  /** 0 while there is no answer. */
  status: number;
}

const CREDENTIAL_SCOPE = /Credential=(?<caller>[\w-]+)(?:\.(?<process>\d+))?\/\d+\/[\w-]+\/(?<service>[\w-]+)\//;
const OBJECT_OPERATIONS: Record<string, string> = {
  GET: "GetObject",
  HEAD: "HeadObject",
  PUT: "PutObject",
  DELETE: "DeleteObject",
};
const BUCKET_OPERATIONS: Record<string, string> = {
  GET: "ListObjectsV2",
  HEAD: "HeadBucket",
  PUT: "CreateBucket",
  POST: "DeleteObjects",
};

/** Each caller signs with its own name as the access key. */
export function accessKeyOf(caller: string, process: number): string {
  return `${caller}.${process}`;
}

export function decodeCall(request: IncomingMessage, body: Buffer): AwsCall {
  const scope = CREDENTIAL_SCOPE.exec(request.headers.authorization ?? "")?.groups;
  const { caller = "anonymous", process, service = "unknown" } = scope ?? {};
  const details = (service === "s3" ? decodeS3 : service === "lambda" ? decodeInvocation : decodeRpc)(request, body);
  const sizes = { requestBytes: body.length, responseBytes: 0 };
  return { caller, process: process ? Number(process) : undefined, service, ...details, ...sizes, status: 0 };
}

type Details = Pick<AwsCall, "operation" | "input">;

function decodeRpc(request: IncomingMessage, body: Buffer): Details {
  const target = request.headers["x-amz-target"];
  if (typeof target === "string") return { operation: target.replace(/^.*\./, ""), input: JSON.parse(String(body)) };
  const { Action = "unknown", ...input } = Object.fromEntries(new URLSearchParams(String(body)));
  return { operation: Action, input };
}

function decodeInvocation({ url = "" }: IncomingMessage): Details {
  const [, name] = /\/functions\/([^/]+)\/invocations/.exec(url) ?? [];
  return { operation: name ? "InvokeFunction" : "unknown", input: { FunctionName: name } };
}

function decodeS3({ url = "/", method = "GET" }: IncomingMessage, body: Buffer): Details {
  const [path = "", query] = url.split("?");
  const [, Bucket, ...segments] = path.split("/");
  const Key = decodeURIComponent(segments.join("/"));
  if (Key === "") {
    const Prefix = new URLSearchParams(query).get("prefix") ?? undefined;
    return { operation: BUCKET_OPERATIONS[method] ?? method, input: { Bucket, Prefix, Body: body } };
  }
  const input = { Bucket, Key, Body: body };
  return { operation: OBJECT_OPERATIONS[method] ?? method, input };
}
