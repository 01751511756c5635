import { createHash } from "node:crypto";
import { buffer } from "node:stream/consumers";
import { pack } from "tar-stream";
import { base64, serve } from "../../support/loopback.ts";

export const sha256 = (content) => `sha256:${createHash("sha256").update(content).digest("hex")}`;

export function tarOf(files) {
  const archive = pack();
  archive.entry({ name: "module", type: "directory" });
  for (const [name, content] of Object.entries(files)) archive.entry({ name }, content);
  archive.finalize();
  return buffer(archive);
}

/** A registry as the large ones are built: a token challenge, and then a redirect to storage on another host. */
export async function startRegistry({ tls, password } = {}) {
  const blobs = new Map();
  const storage = await serve((request, response) => response.end(blobs.get(request.url.split(/[/?]/)[1])), tls);
  const registry = await serve((request, response) => {
    const url = new URL(request.url, registry.url);
    const { authorization } = request.headers;
    if (url.pathname === "/token") {
      if (password && authorization !== `Basic ${base64(`robot:${password}`)}`) return response.writeHead(401).end();
      return response.end(JSON.stringify({ token: base64(url.search) }));
    }
    const [, repository, digest] = /^\/v2\/(.+)\/blobs\/(.+)$/.exec(url.pathname);
    const grant = new URLSearchParams({ service: "a, b", scope: `repository:${repository}:pull` });
    if (authorization !== `Bearer ${base64(`?${grant}`)}`) {
      const challenge = `Bearer realm="${registry.url}/token",service="a, b",scope="repository:${repository}:pull,push"`;
      return response.writeHead(401, { "www-authenticate": challenge }).end();
    }
    if (!blobs.has(digest)) return response.writeHead(404).end('{"errors":[{"code":"BLOB_UNKNOWN"}]}');
    return response.writeHead(307, { location: `${storage.url}/${digest}?signature=hunter2` }).end();
  }, tls);

  return {
    host: registry.host,
    storage,
    allowedHosts: [registry.url, storage.url],
    push(content, digest = sha256(content)) {
      blobs.set(digest, content);
      return digest;
    },
    stop() {
      registry.stop();
      storage.stop();
    },
  };
}
