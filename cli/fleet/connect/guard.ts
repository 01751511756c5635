// An admission policy that lets the fleet's user create objects only as a dry run, which RBAC cannot say.
const NAME = "fieldwarden-dry-run-only";
const API_VERSION = "admissionregistration.k8s.io/v1";
/** Asking who one is, or what one may do, is a `create` that stores nothing. */
const REVIEWS = { apiGroups: ["authentication.k8s.io", "authorization.k8s.io"], resources: ["*"] };

export function guardObjects(user: string, { name = NAME, operations = ["CREATE", "CONNECT"] } = {}): object[] {
  const metadata = { name };
  const everywhere = { apiVersions: ["*"], operations };
  const spec = {
    failurePolicy: "Fail",
    matchConstraints: {
      resourceRules: [{ ...everywhere, apiGroups: ["*"], resources: ["*/*"] }],
      excludeResourceRules: [{ ...everywhere, ...REVIEWS }],
    },
    // A JSON string is a CEL string too.
    matchConditions: [{ name: "fieldwarden", expression: `request.userInfo.username == ${JSON.stringify(user)}` }],
    validations: [
      {
        expression: "has(request.dryRun) && request.dryRun",
        reason: "Forbidden",
        message: `fieldwarden may ${operations.includes("*") ? "write" : "create"} objects only as a dry run`,
      },
    ],
  };
  return [
    { apiVersion: API_VERSION, kind: "ValidatingAdmissionPolicy", metadata, spec },
    {
      apiVersion: API_VERSION,
      kind: "ValidatingAdmissionPolicyBinding",
      metadata,
      spec: { policyName: name, validationActions: ["Deny"] },
    },
  ];
}
