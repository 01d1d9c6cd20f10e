// Loads an export with the loader in docs/export.md, and prints where three.js switches, going out and coming back.
import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';

const home = pathToFileURL(path.join(process.env.NODE_PATH, 'three/'));
const three = new URL('build/three.module.js', home);
const { PerspectiveCamera, Vector3 } = await import(three);
const { GLTFLoader } = await import(new URL('examples/jsm/loaders/GLTFLoader.js', home));
const manual = fs.readFileSync(new URL('../../docs/export.md', import.meta.url), 'utf8');
const loader = manual.match(/```js\n(.*?)```/s)[1].replace("'three'", `'${three}'`);
const { loadLod } = await import(`data:text/javascript,${encodeURIComponent(loader)}`);

const file = process.argv[2];
const record = JSON.parse(fs.readFileSync(file, 'utf8'));
const read = (name) => new Uint8Array(fs.readFileSync(path.join(path.dirname(file), name))).buffer;
const object = await loadLod(record, (name) => new GLTFLoader().parseAsync(read(name), ''));
object.updateMatrixWorld(true);
const [lod, camera, switches] = [object.children[0], new PerspectiveCamera(), []];
const outward = Array.from({ length: 16000 }, (_, step) => 0.001 * 1.001 ** step);
for (const distance of [...outward, ...outward.toReversed()]) {
  const before = lod.getCurrentLevel();
  camera.position.fromArray(record.center).add(new Vector3(0.6, 0, 0.8).multiplyScalar(distance));
  camera.updateMatrixWorld();
  lod.update(camera);
  if (lod.getCurrentLevel() !== before) switches.push(distance);
}
const triangles = lod.levels.map(({ object }) => {
  let count = 0;
  object.traverse((node) => (count += node.isMesh ? node.geometry.index.count / 3 : 0));
  return count;
});
console.log(JSON.stringify({ switches, triangles }));
