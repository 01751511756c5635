// CDK's own grants are wider than these: they allow Scan, deleting objects, and any use of the key.
import { ArnFormat, Stack } from "aws-cdk-lib";
import { PolicyStatement } from "aws-cdk-lib/aws-iam";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import type { ITopic } from "aws-cdk-lib/aws-sns";
import type { IQueue } from "aws-cdk-lib/aws-sqs";
import {
  BUCKET_PREFIXES,
  KUBECONFIG_CONTEXT_KEY,
  kubeconfigSecretPrefix,
  PARTITIONS,
  TABLE,
} from "../../shared/fleet/model/deployment.ts";
import { ecrRegistryAt } from "../../shared/registry/ecr-host.ts";
import type { FieldwardenProps } from "../props.ts";
import type { State } from "../state/state.ts";

export type Partition = keyof typeof PARTITIONS;

/** What one role does with kubeconfigs, in either store. */
interface KubeconfigOperations {
  secrets: string[];
  items: string[];
  key: "Decrypt" | "GenerateDataKey";
}

function allow(service: string, operations: string[], resources: string[], conditions?: object): PolicyStatement[] {
  if (resources.length === 0) return [];
  const actions = operations.map((operation) => `${service}:${operation}`);
  return [new PolicyStatement({ actions, resources, conditions: conditions && { ...conditions } })];
}

/** The vocabulary of permissions.ts. */
export class Statements {
  readonly #state: State;
  readonly #stack: Stack;
  readonly #fleetName: string;
  readonly #props: FieldwardenProps;

  constructor(state: State, fleetName: string, props: FieldwardenProps) {
    this.#state = state;
    this.#stack = Stack.of(state);
    this.#fleetName = fleetName;
    this.#props = props;
  }

  findStack(): PolicyStatement[] {
    const resourceName = `${this.#stack.stackName}/*`;
    const stack = this.#stack.formatArn({ service: "cloudformation", resource: "stack", resourceName });
    return allow("cloudformation", ["DescribeStacks"], [stack]);
  }

  useQueues(operations: string[], ...queues: IQueue[]): PolicyStatement[] {
    const arns = queues.map(({ queueArn }) => queueArn);
    return allow("sqs", operations, arns);
  }

  invoke(handler: IFunction | undefined): PolicyStatement[] {
    return allow("lambda", ["InvokeFunction"], handler ? [handler.functionArn] : []);
  }

  publishTo(topics: ITopic[]): PolicyStatement[] {
    return [
      ...allow(
        "sns",
        ["Publish"],
        topics.map(({ topicArn }) => topicArn),
      ),
      ...this.#useKeyThrough("sns", ["GenerateDataKey", "Decrypt"], [this.#state.key.keyArn]),
    ];
  }

  useItems(operations: string[], partitions: Partition[]): PolicyStatement[] {
    const { tableArn } = this.#state.table;
    const leadingKeys = partitions.map((partition) => `${PARTITIONS[partition]}*`);
    const indexes = [TABLE.dueIndex, TABLE.listIndex].map(({ name }) => `${tableArn}/index/${name}`);
    return [
      ...allow("dynamodb", operations, [tableArn], {
        "ForAllValues:StringLike": { "dynamodb:LeadingKeys": leadingKeys },
      }),
      ...allow("dynamodb", ["Query"], operations.includes("Query") ? indexes : []),
      ...this.#useKeyThrough("dynamodb", ["Decrypt"]),
    ];
  }

  useObjects(operations: string[], prefix: keyof typeof BUCKET_PREFIXES): PolicyStatement[] {
    const { bucket, key } = this.#state;
    return [
      ...allow("s3", operations, [bucket.arnForObjects(`${BUCKET_PREFIXES[prefix]}*`)]),
      // Without it S3 answers 403 for a missing object, not 404.
      ...allow("s3", ["ListBucket"], operations.includes("GetObject") ? [bucket.bucketArn] : []),
      ...this.#useKeyThrough("s3", ["Decrypt"]),
      ...this.#useKeyThrough("s3", ["GenerateDataKey"], operations.includes("PutObject") ? [key.keyArn] : []),
    ];
  }

  fetchManifests(): PolicyStatement[] {
    return [...this.#readManifestBuckets(), ...this.#pullFromEcr(), ...this.#readRegistrySecret()];
  }

  readKubeconfigs(): PolicyStatement[] {
    return this.#useKubeconfigs({ secrets: ["GetSecretValue"], items: ["GetItem"], key: "Decrypt" });
  }

  writeKubeconfigs(): PolicyStatement[] {
    return this.#useKubeconfigs({
      secrets: ["CreateSecret", "PutSecretValue", "DeleteSecret"],
      items: ["PutItem", "DeleteItem"],
      key: "GenerateDataKey",
    });
  }

  assumeClusterRoles(): PolicyStatement[] {
    return allow("sts", ["AssumeRole"], [...(this.#props.assumableRoleArns ?? [])]);
  }

  #readManifestBuckets(): PolicyStatement[] {
    return (this.#props.manifestBuckets ?? []).flatMap(({ bucketArn, encryptionKey }) => [
      ...allow("s3", ["GetObject"], [`${bucketArn}/*`]),
      ...allow("s3", ["ListBucket"], [bucketArn]),
      ...this.#useKeyThrough("s3", ["Decrypt"], encryptionKey ? [encryptionKey.keyArn] : [], encryptionKey?.env.region),
    ]);
  }

  #pullFromEcr(): PolicyStatement[] {
    const repositories = (this.#props.allowedHosts ?? [])
      .flatMap((host) => ecrRegistryAt(host) ?? [])
      .map(({ account, region }) =>
        this.#stack.formatArn({ service: "ecr", account, region, resource: "repository/*" }),
      );
    return [
      // IAM knows no resource for this action. The token allows no more than the role does.
      ...allow("ecr", ["GetAuthorizationToken"], repositories.length > 0 ? ["*"] : []),
      ...allow("ecr", ["GetDownloadUrlForLayer"], repositories),
    ];
  }

  #readRegistrySecret(): PolicyStatement[] {
    if (!this.#props.registrySecret) return [];
    const { secretFullArn, secretArn, encryptionKey } = this.#props.registrySecret;
    return [
      ...allow("secretsmanager", ["GetSecretValue"], [secretFullArn ?? `${secretArn}-??????`]),
      ...this.#useKeyThrough("secretsmanager", ["Decrypt"], encryptionKey ? [encryptionKey.keyArn] : []),
    ];
  }

  /** A stack that names no store may have either. */
  #useKubeconfigs(operations: KubeconfigOperations): PolicyStatement[] {
    const { kubeconfigStore: store } = this.#props;
    return [
      ...(store === "secrets-manager" ? [] : this.#useSealed(operations)),
      ...(store === "table" ? [] : this.#useSecrets(operations)),
    ];
  }

  #useSealed({ items, key }: KubeconfigOperations): PolicyStatement[] {
    const forSomeCluster = { StringLike: { [`kms:EncryptionContext:${KUBECONFIG_CONTEXT_KEY}`]: "?*" } };
    const keyArns = key === "Decrypt" ? this.#decryptingKeyArns() : [this.#state.key.keyArn];
    return [...this.useItems(items, ["kubeconfig"]), ...allow("kms", [key], keyArns, forSomeCluster)];
  }

  #useSecrets({ secrets }: KubeconfigOperations): PolicyStatement[] {
    const underPrefix = this.#stack.formatArn({
      service: "secretsmanager",
      resource: "secret",
      resourceName: `${kubeconfigSecretPrefix(this.#fleetName)}*`,
      arnFormat: ArnFormat.COLON_RESOURCE_NAME,
    });
    return allow("secretsmanager", secrets, [underPrefix]);
  }

  #decryptingKeyArns(): string[] {
    return [this.#state.key, ...(this.#props.earlierEncryptionKeys ?? [])].map(({ keyArn }) => keyArn);
  }

  /**
   * Only through the service: whoever may read the table must not thereby be able to unseal a kubeconfig.
   * `region` is that of the keys, since a service uses only keys of its own region.
   */
  #useKeyThrough(
    service: string,
    operations: string[],
    keyArns = this.#decryptingKeyArns(),
    region = this.#stack.region,
  ): PolicyStatement[] {
    const viaService = { StringEquals: { "kms:ViaService": `${service}.${region}.amazonaws.com` } };
    return allow("kms", operations, keyArns, viaService);
  }
}
