const { App, Stack } = require("aws-cdk-lib");
const { Fieldwarden } = require("fieldwarden");

new Fieldwarden(new Stack(new App(), "Platform"), "Fleet");
