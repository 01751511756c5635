export { Fieldwarden } from "./fieldwarden.ts";
export type { FieldwardenProps, Network, NotificationEvents, Retention, WebhookDomain } from "./props.ts";
