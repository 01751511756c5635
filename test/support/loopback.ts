// Certificates and servers for the tests of everything that dials out.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer as createHttpServer } from "node:http";
import { createServer as createHttpsServer } from "node:https";
import { join } from "node:path";
import { LOOPBACK, scratchFolder } from "../../dev/processes.ts";

export const base64 = (text) => Buffer.from(text).toString("base64");

export function createAuthority() {
  const folder = scratchFolder("authority");
  let serial = 0;
  function create(subject, options) {
    const [certFile, keyFile] = ["crt", "key"].map((type) => join(folder, `${serial}.${type}`));
    serial++;
    const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc", "-keyout", keyFile];
    execFileSync("openssl", ["req", "-x509", ...key, "-out", certFile, "-subj", subject, ...options], {
      stdio: "pipe",
    });
    return { cert: readFileSync(certFile, "utf8"), key: readFileSync(keyFile, "utf8"), certFile, keyFile };
  }
  const root = create("/CN=test authority", []);
  function issue(subject, { names = `IP:${LOOPBACK}`, days = 30 } = {}) {
    const extensions = ["-addext", "basicConstraints=CA:FALSE", "-addext", `subjectAltName=${names}`];
    return create(subject, ["-CA", root.certFile, "-CAkey", root.keyFile, "-days", String(days), ...extensions]);
  }
  return { cert: root.cert, certFile: root.certFile, issue };
}

/** With `tls`, an HTTPS server. */
export async function serve(handle, tls?) {
  const requests = [];
  const listener = async (request, response) => {
    requests.push(request);
    try {
      await handle(request, response);
    } catch (error) {
      // A client may hang up in mid-request, as an API server does when its definition changes.
      if (error !== request.errored) throw error;
    }
  };
  const server = tls ? createHttpsServer(tls, listener) : createHttpServer(listener);
  await once(server.listen(0, LOOPBACK), "listening");
  const host = `${LOOPBACK}:${server.address().port}`;
  const stop = () => server.close().closeAllConnections();
  return { server, host, url: `${tls ? "https" : "http"}://${host}`, requests, stop };
}

export function kubeconfigText(cluster, user, name = "test") {
  return JSON.stringify({
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name, cluster }],
    users: [{ name, user }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    "current-context": name,
  });
}

export function jwt(claims) {
  return ["{}", JSON.stringify(claims), "signature"].map((part) => Buffer.from(part).toString("base64url")).join(".");
}

/** Answers each request with who it seems to come from, and 401 to the token `revoked`. */
export function serveIdentity(authority, certificate = authority.issue("/CN=server")) {
  const tls = { cert: certificate.cert, key: certificate.key, ca: authority.cert };
  return serve(
    (request, response) => {
      const headers = Object.entries(request.headersDistinct).filter(([name]) =>
        /^(authorization|impersonate)/.test(name),
      );
      const subject = request.socket.getPeerCertificate().subject?.CN;
      response.statusCode = request.headers.authorization === "Bearer revoked" ? 401 : 200;
      response.end(JSON.stringify({ ...Object.fromEntries(headers), subject }));
    },
    { ...tls, requestCert: true, rejectUnauthorized: false },
  );
}
