import { CfnResource, Validations } from "aws-cdk-lib";
import type { IConstruct } from "constructs";

const WITH_REDUNDANT_DEPENDENCY = ["AWS::Lambda::Function", "AWS::ApiGatewayV2::ApiMapping"];

/** Says why a rule of cdk-nag's AWS Solutions pack does not apply. It also counts in the apps of those who import the construct. */
export function acknowledge(construct: IConstruct, rule: string, reason: string): void {
  Validations.of(construct).acknowledge({ id: `AwsSolutions-${rule}`, reason });
}

/** CDK makes a function depend on its role, which it also refers to. cfn-lint calls that redundant, and it does no harm. */
export function acknowledgeRedundantDependencies(scope: IConstruct): void {
  for (const each of scope.node.findAll()) {
    if (CfnResource.isCfnResource(each) && WITH_REDUNDANT_DEPENDENCY.includes(each.cfnResourceType))
      each.addMetadata("cfn-lint", { config: { ignore_checks: ["W3005"] } });
  }
}
