import { ApiError, type KubeApi, type ListOptions, type Page, type Resource } from "./kube-api.ts";

const MAX_RESTARTS = 2;

export interface NumberedPage extends Page {
  /** What to pass as `continueFrom` to get this page again. */
  startsAt: string | undefined;
}

/** One page. If its token has expired, it is the first page again, so a reader may see an object twice. */
export async function readPage(api: KubeApi, resource: Resource, options: ListOptions): Promise<NumberedPage> {
  try {
    return { ...(await api.list(resource, options)), startsAt: options.continueFrom };
  } catch (error) {
    if (!(error instanceof ApiError && error.status === 410 && options.continueFrom)) throw error;
    return readPage(api, resource, { ...options, continueFrom: undefined });
  }
}

/** `options` is read again for each page, so a reader can change its mind between metadata and bodies. */
export async function* pagesOf(api: KubeApi, resource: Resource, options: ListOptions): AsyncGenerator<NumberedPage> {
  let { continueFrom } = options;
  let restarts = 0;
  do {
    const page = await readPage(api, resource, { ...options, continueFrom });
    if (page.startsAt !== continueFrom && ++restarts > MAX_RESTARTS) {
      throw new ApiError(410, `the list of ${resource.plural} keeps expiring before it is read to its end`);
    }
    yield page;
    continueFrom = page.continueFrom;
  } while (continueFrom);
}
