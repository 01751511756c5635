import { setImmediate } from "node:timers/promises";
import { ApiError, type KubeApi, type ListOptions, type Page, type Resource } from "./kube-api.ts";

const MAX_RESTARTS = 2;

export interface NumberedPage extends Page {
  /** What to pass as `continueFrom` to get this page again. */
  startsAt: string | undefined;
  isPartial: boolean;
}

/** One page. If its token has expired, it is the first page again, so a reader may see an object twice. */
export async function readPage(
  api: Pick<KubeApi, "list">,
  resource: Resource,
  options: ListOptions,
): Promise<NumberedPage> {
  try {
    return {
      ...(await api.list(resource, options)),
      startsAt: options.continueFrom,
      isPartial: Boolean(options.metadataOnly),
    };
  } catch (error) {
    if (!(error instanceof ApiError && error.status === 410 && options.continueFrom)) throw error;
    return readPage(api, resource, { ...options, continueFrom: undefined });
  }
}

/**
 * `options` is read again for each page, so a reader can change its mind between metadata and bodies. If `isSteady`
 * says that it is not about to, the server prepares the next page while the reader works on this one.
 */
export async function* pagesOf(
  api: Pick<KubeApi, "list">,
  resource: Resource,
  options: ListOptions,
  isSteady = (): boolean => false,
): AsyncGenerator<NumberedPage> {
  const read = (continueFrom: string | undefined): Promise<NumberedPage> =>
    readPage(api, resource, { ...options, continueFrom });
  let { continueFrom } = options;
  let ahead: Promise<NumberedPage> | undefined;
  let restarts = 0;
  do {
    const page = await (ahead ?? read(continueFrom));
    if (page.startsAt !== continueFrom && ++restarts > MAX_RESTARTS) {
      throw new ApiError(410, `the list of ${resource.plural} keeps expiring before it is read to its end`);
    }
    continueFrom = page.continueFrom;
    ahead = continueFrom && isSteady() ? read(continueFrom) : undefined;
    if (ahead) {
      // Its error is thrown when its turn comes. The pause lets the request go out.
      ahead.catch(() => {});
      await setImmediate();
    }
    yield page;
  } while (continueFrom);
}
