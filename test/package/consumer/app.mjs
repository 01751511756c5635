import { App, Duration, Stack } from "aws-cdk-lib";
import { AccountRootPrincipal, Role } from "aws-cdk-lib/aws-iam";
import { Topic } from "aws-cdk-lib/aws-sns";
import { Fieldwarden } from "fieldwarden";

const stack = new Stack(new App(), "Platform");
const fleet = new Fieldwarden(stack, "Fleet", {
  alarmTopic: new Topic(stack, "OnCall"),
  allowedHosts: ["registry.example.com"],
  retention: { journal: Duration.days(365) },
});

const sre = new Role(stack, "Sre", { assumedBy: new AccountRootPrincipal() });
sre.addManagedPolicy(fleet.operatorPolicy);
