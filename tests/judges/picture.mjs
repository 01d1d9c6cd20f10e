// Draws one level of an export with three.js in Chromium, four times over at four turns.
// Arguments: the record, the level, the picture.
import fs from 'node:fs';
import path from 'node:path';
import { inBrowser } from './browser.mjs';

async function draw(record, level) {
  const three = await import('three');
  const { GLTFLoader } = await import('three/addons/loaders/GLTFLoader.js');
  const { loadChain } = await import('/lodscope.js');
  const chain = await loadChain(record, new GLTFLoader());
  const { radius } = await (await fetch(record)).json();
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
    const model = chain.create();
    model.forcedLevel = level;
    model.position.sub(model.center);
    model.traverse((node) => (node.castShadow = true));
    const object = new three.Group().add(model);
    object.rotation.set(...turn, 'YXZ');
    object.scale.setScalar(1 / radius);
    object.position.x = column * 2.5 - 3.75;
    scene.add(object);
  }
  const camera = new three.PerspectiveCamera((360 * Math.atan(1.25 / 30)) / Math.PI, 4, 1, 100);
  camera.position.z = 30;
  renderer.render(scene, camera);
  return new Promise((done) => renderer.domElement.toBlob(done));
}

const [file, level, picture] = process.argv.slice(2);
fs.writeFileSync(picture, await inBrowser(path.dirname(file), draw, path.basename(file), Number(level)));
