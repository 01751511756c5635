// As much of IAM's evaluation as the template uses. Anything else is an error, never a silent "allowed".
import type { ResolvedTemplate } from "./template.ts";

export interface Access {
  action: string;
  resource: string;
  /** The request's condition keys. */
  context?: Record<string, string[] | undefined>;
}

type OneOrMany = string | string[];

export interface Statement {
  Effect: "Allow" | "Deny";
  Action: OneOrMany;
  Resource: OneOrMany;
  Condition?: Record<string, Record<string, OneOrMany>>;
}

export interface PolicyProperties {
  PolicyDocument: { Statement: Statement[] };
  Roles?: string[];
}

export function statementsOfRole(template: ResolvedTemplate, roleArn: string): Statement[] {
  const role = template.all<{ Policies?: PolicyProperties[] }>("AWS::IAM::Role").find(({ arn }) => arn === roleArn);
  if (!role) throw new Error(`the template has no role ${roleArn}`);
  const attached = ["AWS::IAM::Policy", "AWS::IAM::ManagedPolicy"]
    .flatMap((type) => template.all<PolicyProperties>(type))
    .map(({ properties }) => properties)
    .filter(({ Roles }) => Roles?.includes(role.ref));
  return [...(role.properties.Policies ?? []), ...attached].flatMap((policy) => policy.PolicyDocument.Statement);
}

export function statementsOfPolicy(template: ResolvedTemplate, reference: string | undefined): Statement[] {
  const policy = template.all<PolicyProperties>("AWS::IAM::ManagedPolicy").find(({ ref }) => ref === reference);
  if (!policy) throw new Error(`the template has no managed policy ${reference}`);
  return policy.properties.PolicyDocument.Statement;
}

export function allows(statements: Statement[], access: Access): boolean {
  const effects = statements.filter((statement) => applies(statement, access)).map(({ Effect }) => Effect);
  return effects.includes("Allow") && !effects.includes("Deny");
}

function applies({ Action, Resource, Condition = {} }: Statement, { action, resource, context }: Access): boolean {
  if (!Action || !Resource) throw new Error("the local stack cannot evaluate NotAction or NotResource");
  if (!isLike(action, Action) || !isLike(resource, Resource)) return false;
  return Object.entries(Condition).every(([operator, tests]) =>
    Object.entries(tests).every(([key, wanted]) => holds(operator, context?.[key] ?? [], wanted)),
  );
}

function holds(operator: string, values: string[], wanted: OneOrMany): boolean {
  switch (operator) {
    case "StringEquals":
      return values.some((value) => [wanted].flat().includes(value));
    case "StringLike":
      return values.some((value) => isLike(value, wanted));
    // As in IAM, this is true of a request that has no such key.
    case "ForAllValues:StringLike":
      return values.every((value) => isLike(value, wanted));
    default:
      throw new Error(`the local stack cannot evaluate the condition ${operator}`);
  }
}

function isLike(value: string, patterns: OneOrMany): boolean {
  return [patterns].flat().some((pattern) => {
    const literal = pattern.replace(/[.+^${}()|[\]\\]/g, "\\$&");
    return new RegExp(`^${literal.replaceAll("?", ".").replaceAll("*", ".*")}$`, "s").test(value);
  });
}
