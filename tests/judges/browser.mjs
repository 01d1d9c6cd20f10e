// Runs a function in Chromium, with a folder and the installed packages served to it from this machine.
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import http from 'node:http';
import os from 'node:os';
import path from 'node:path';

const IMPORTS = {
  three: '/packages/three/build/three.module.js',
  'three/addons/': '/packages/three/examples/jsm/',
  '@babylonjs/core': '/packages/@babylonjs/core/index.js',
  '@babylonjs/': '/packages/@babylonjs/',
};
const FLAGS = ['--headless', '--no-sandbox', '--use-angle=swiftshader', '--enable-unsafe-swiftshader', '--disable-background-networking'];

/** Gives the bytes of the text or the blob that `work` returns. An error in the page's console fails it. */
export async function inBrowser(folder, work, ...values) {
  const page = `<script type="importmap">${JSON.stringify({ imports: IMPORTS })}</script>
<script type="module">
console.error = (...words) => fetch('/failed', { method: 'POST', body: words.map((word) => word?.stack ?? word).join(' ') });
(${work})(...${JSON.stringify(values)}).then((body) => fetch('/done', { method: 'POST', body }), console.error);
</script>`;
  let settle;
  const outcome = new Promise((resolve) => (settle = resolve));
  const server = http.createServer(async (request, response) => {
    const url = decodeURIComponent(request.url);
    if (request.method === 'POST') return settle([url, Buffer.concat(await request.toArray())]);
    if (url === '/') return response.setHeader('Content-Type', 'text/html').end(page);
    const asked = url.startsWith('/packages/') ? path.join(process.env.NODE_PATH, url.slice(10)) : path.join(folder, url);
    if (!fs.existsSync(asked)) return response.writeHead(404).end();
    response.setHeader('Content-Type', url.endsWith('.js') ? 'text/javascript' : 'application/octet-stream');
    response.end(fs.readFileSync(asked));
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  const profile = fs.mkdtempSync(path.join(os.tmpdir(), 'chromium'));
  const browser = spawn('chromium', [...FLAGS, `--user-data-dir=${profile}`, `http://127.0.0.1:${server.address().port}/`], { stdio: 'ignore', detached: true });
  setTimeout(() => settle(['/failed', 'It took too long.']), 400_000).unref();
  const [end, body] = await outcome;
  // Kill the whole process group: Chromium's child processes would keep writing to the profile as it is removed.
  process.kill(-browser.pid, 'SIGKILL');
  await new Promise((resolve) => browser.on('close', resolve));
  server.close().closeAllConnections();
  fs.rmSync(profile, { recursive: true, force: true, maxRetries: 5 });
  if (end !== '/done') throw new Error(body.toString());
  return body;
}
