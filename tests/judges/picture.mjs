// Draws one level of an export with three.js in Chromium, four times over at four turns.
// Arguments: the record, the level, the picture.
import { spawn } from 'node:child_process';
import fs from 'node:fs';
import http from 'node:http';
import os from 'node:os';
import path from 'node:path';

const [file, level, picture] = process.argv.slice(2);

async function draw(record, level) {
  const three = await import('three');
  const { GLTFLoader } = await import('/three/examples/jsm/loaders/GLTFLoader.js');
  const { drawImpostors } = await import('/lodscope_impostor.js');
  const renderer = new three.WebGLRenderer({ antialias: true });
  renderer.setSize(320, 80);
  renderer.shadowMap.enabled = true;
  const scene = new three.Scene();
  scene.background = new three.Color(0.1, 0.1, 0.1);
  const sun = Object.assign(new three.DirectionalLight(0xffffff, 3), { castShadow: true });
  sun.position.set(-5, 6, 7);
  scene.add(sun, new three.AmbientLight(0xffffff, 0.5));
  const turns = [[0, 0.3, 0], [0.5, 2, 0], [1.1, 4, 0.4], [0.2, 5.1, -1]];
  for (const [column, turn] of turns.entries()) {
    const model = (await new GLTFLoader().loadAsync(record.levels[level].file)).scene;
    model.position.fromArray(record.center).negate();
    model.traverse((node) => (node.castShadow = true));
    const object = new three.Group().add(model);
    object.rotation.set(...turn, 'YXZ');
    object.scale.setScalar(1 / record.radius);
    object.position.x = column * 2.5 - 3.75;
    scene.add(object);
  }
  drawImpostors(scene);
  const camera = new three.PerspectiveCamera((360 * Math.atan(1.25 / 30)) / Math.PI, 4, 1, 100);
  camera.position.z = 30;
  renderer.render(scene, camera);
  return new Promise((done) => renderer.domElement.toBlob(done));
}

const page = `<script type="importmap">{ "imports": { "three": "/three/build/three.module.js" } }</script>
<script type="module">
console.error = (...words) => fetch('/failed', { method: 'POST', body: words.join(' ') });
(${draw})(${fs.readFileSync(file, 'utf8')}, ${level}).then((body) => fetch('/drawn', { method: 'POST', body }), console.error);
</script>`;

const profile = fs.mkdtempSync(path.join(os.tmpdir(), 'chromium'));
let browser;
const finish = (code) => {
  browser.on('close', () => {
    fs.rmSync(profile, { recursive: true, force: true, maxRetries: 5 });
    process.exit(code);
  });
  browser.kill();
};
const server = http.createServer(async (request, response) => {
  const url = decodeURIComponent(request.url);
  if (request.method === 'POST') {
    const body = Buffer.concat(await request.toArray());
    if (url === '/drawn') fs.writeFileSync(picture, body);
    else console.error(body.toString());
    return finish(url === '/drawn' ? 0 : 1);
  }
  if (url === '/') return response.setHeader('Content-Type', 'text/html').end(page);
  const asked = path.join(url.startsWith('/three/') ? process.env.NODE_PATH : path.dirname(file), url);
  if (!fs.existsSync(asked)) return response.writeHead(404).end();
  response.setHeader('Content-Type', url.endsWith('.js') ? 'text/javascript' : 'application/octet-stream');
  response.end(fs.readFileSync(asked));
});
server.listen(0, '127.0.0.1', () => {
  const flags = ['--headless', '--no-sandbox', '--use-angle=swiftshader', '--enable-unsafe-swiftshader', '--disable-background-networking'];
  browser = spawn('chromium', [...flags, `--user-data-dir=${profile}`, `http://127.0.0.1:${server.address().port}/`], { stdio: 'ignore' });
  setTimeout(() => finish(1), 120_000);
});
