// The answers that the gateway gives by itself.
import type { OutgoingHttpHeaders } from "node:http";
import type { AwsCall } from "./aws-call.ts";
import { arnOf } from "./template.ts";

export interface Answer {
  status: number;
  headers: OutgoingHttpHeaders;
  body: Buffer;
}

const QUERY_PROTOCOL_SERVICES = ["cloudformation", "sns", "sts"];

function element(name: string, ...content: string[]): string {
  return `<${name}>${content.join("")}</${name}>`;
}

function textElement(name: string, text: string): string {
  return element(name, text.replaceAll("&", "&amp;").replaceAll("<", "&lt;"));
}

function xmlAnswer(status: number, document: string): Answer {
  return { status, headers: { "content-type": "text/xml" }, body: Buffer.from(document) };
}

export function errorAnswer({ service }: AwsCall, status: number, code: string, message: string): Answer {
  const error = element("Error", textElement("Code", code), textElement("Message", message));
  if (service === "s3") return xmlAnswer(status, error);
  if (QUERY_PROTOCOL_SERVICES.includes(service)) return xmlAnswer(status, element("ErrorResponse", error));
  const body = Buffer.from(JSON.stringify({ __type: code, message }));
  return { status, headers: { "content-type": "application/x-amz-json-1.0" }, body };
}

export function deniedAnswer(call: AwsCall, message: string): Answer {
  const speaksXml = call.service === "s3" || QUERY_PROTOCOL_SERVICES.includes(call.service);
  return speaksXml
    ? errorAnswer(call, 403, "AccessDenied", message)
    : errorAnswer(call, 400, "AccessDeniedException", message);
}

export function describeStacks(call: AwsCall, stackName: string, outputs: Record<string, string>): Answer {
  if (call.input.StackName !== stackName) {
    return errorAnswer(call, 400, "ValidationError", `Stack with id ${call.input.StackName} does not exist`);
  }
  const members = Object.entries(outputs).map(([key, value]) =>
    element("member", textElement("OutputKey", key), textElement("OutputValue", value)),
  );
  const stack = element(
    "member",
    textElement("StackName", stackName),
    textElement("StackId", arnOf("cloudformation", `stack/${stackName}/local`)),
    textElement("StackStatus", "CREATE_COMPLETE"),
    element("Outputs", ...members),
  );
  return xmlAnswer(200, element("DescribeStacksResponse", element("DescribeStacksResult", element("Stacks", stack))));
}

const MAX_INVOCATION_BYTES = 6 * 2 ** 20;

/** A function's own failure is a 200 with a header. */
export async function invocationAnswer(
  call: AwsCall,
  body: Buffer,
  invoke: (event: unknown) => Promise<unknown>,
): Promise<Answer> {
  if (body.length > MAX_INVOCATION_BYTES) return errorAnswer(call, 413, "RequestTooLargeException", "too large");
  const json = (value: unknown, headers = {}): Answer => ({
    status: 200,
    headers,
    body: Buffer.from(JSON.stringify(value)),
  });
  return invoke(JSON.parse(String(body))).then(json, ({ message }: Error) =>
    json({ errorMessage: message }, { "x-amz-function-error": "Unhandled" }),
  );
}
