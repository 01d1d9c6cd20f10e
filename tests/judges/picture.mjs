// Draws one level of an export with three.js or Babylon.js in Chromium, four times over at four turns.
// Arguments: the record, whose name has the engine's, the level, and the picture.
import fs from 'node:fs';
import path from 'node:path';
import { inBrowser } from './browser.mjs';

const TURNS = [[0, 0.3, 0], [0.5, 2, 0], [1.1, 4, 0.4], [0.2, 5.1, -1]];

async function three(record, level, turns) {
  const three = await import('three');
  const { GLTFLoader } = await import('three/addons/loaders/GLTFLoader.js');
  const { KTX2Loader } = await import('three/addons/loaders/KTX2Loader.js');
  const { MeshoptDecoder } = await import('three/addons/libs/meshopt_decoder.module.js');
  const { loadChain } = await import('/lodscope.js');
  const renderer = new three.WebGLRenderer({ antialias: true });
  const textures = new KTX2Loader().setTranscoderPath('/packages/three/examples/jsm/libs/basis/').detectSupport(renderer);
  const chain = await loadChain(record, new GLTFLoader().setKTX2Loader(textures).setMeshoptDecoder(MeshoptDecoder));
  const { radius } = await (await fetch(record)).json();
  renderer.setSize(320, 80);
  renderer.shadowMap.enabled = true;
  const scene = new three.Scene();
  scene.background = new three.Color(0.1, 0.1, 0.1);
  const sun = Object.assign(new three.DirectionalLight(0xffffff, 3), { castShadow: true });
  sun.position.set(-5, 6, 7);
  scene.add(sun, new three.AmbientLight(0xffffff, 0.5));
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

async function babylon(record, level, turns) {
  const babylon = await import('@babylonjs/core');
  const { loadChain } = await import('/lodscope_babylon.js');
  babylon.MeshoptCompression.Configuration = { decoder: { url: '/packages/@babylonjs/core/assets/meshopt/meshopt_decoder.js' } };
  // Babylon.js fetches its KTX2 decoder from its own site. The Basis transcoder that three.js carries stands in for it.
  const { KTX2Loader } = await import('three/addons/loaders/KTX2Loader.js');
  const transcoder = Object.assign(new KTX2Loader().setTranscoderPath('/packages/three/examples/jsm/libs/basis/'), { workerConfig: {} });
  const decode = async (bytes) => {
    const { mipmaps, colorSpace } = await new Promise((done, fail) => transcoder.parse(bytes.slice().buffer, done, fail));
    const [{ width, height }] = mipmaps;
    return { width, height, mipmaps, transcodedFormat: WebGL2RenderingContext.RGBA8, isInGammaSpace: colorSpace === 'srgb', hasAlpha: true };
  };
  Object.assign(babylon.KhronosTextureContainer2, { _DecoderModulePromise: Promise.resolve({ decode }), _KTX2DecoderModule: { KTX2Decoder: {} } });

  const canvas = Object.assign(document.createElement('canvas'), { width: 320, height: 80 });
  const scene = Object.assign(new babylon.Scene(new babylon.Engine(canvas, true)), { useRightHandedSystem: true });
  const camera = new babylon.TargetCamera('eye', new babylon.Vector3(0, 0, 30), scene);
  Object.assign(camera, { fov: 2 * Math.atan(1.25 / 30) }).setTarget(babylon.Vector3.Zero());
  Object.assign(new babylon.DirectionalLight('sun', new babylon.Vector3(5, -6, -7), scene), { intensity: 3 });
  const chain = await loadChain(record, scene);
  const { radius, center } = await (await fetch(record)).json();
  for (const [column, turn] of turns.entries()) {
    const object = new babylon.TransformNode('object', scene);
    Object.assign(chain.create(), { forcedLevel: level, parent: object }).position.set(...center.map((coordinate) => -coordinate));
    object.rotation.set(...turn);
    object.scaling.setAll(1 / radius);
    object.position.x = column * 2.5 - 3.75;
  }
  // The first frame shows the level, whose shaders are then compiled.
  scene.render();
  await scene.whenReadyAsync();
  scene.render();
  return new Promise((done) => canvas.toBlob(done));
}

const [file, level, picture] = process.argv.slice(2);
const draw = file.endsWith('.babylon.export.json') ? babylon : three;
fs.writeFileSync(picture, await inBrowser(path.dirname(file), draw, path.basename(file), Number(level), TURNS));
