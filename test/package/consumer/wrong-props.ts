import type { FieldwardenProps } from "fieldwarden";

// @ts-expect-error There is no such store. If the package's types were missing, nothing here would be an error.
export const props: FieldwardenProps = { kubeconfigStore: "vault" };
