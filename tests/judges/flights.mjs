// Flies a camera round exports in three.js or Babylon.js, and prints what the engine drew at each stop.
// Arguments: the engine, and a file of flights, as `tests/lodscope/engines.rs` writes it.
import fs from 'node:fs';
import path from 'node:path';
import { inBrowser } from './browser.mjs';

async function three(flights) {
  const three = await import('three');
  const { GLTFLoader } = await import('three/addons/loaders/GLTFLoader.js');
  const { loadChain, loadScene } = await import('/lodscope.js');
  const results = [];
  for (const { record, scale, eyes, target } of flights) {
    const renderer = new three.WebGLRenderer();
    renderer.setSize(32, 32);
    const loader = new GLTFLoader();
    const object = record.includes('.scene.') ? await loadScene(record, loader) : (await loadChain(record, loader)).create();
    const scene = new three.Scene().add(object, new three.AmbientLight());
    const camera = new three.PerspectiveCamera(150, 1, 0.01, 1e6);
    renderer.render(scene, camera);
    object.scale.setScalar(scale);
    const mixer = new three.AnimationMixer(object);
    object.animations.forEach((clip) => mixer.clipAction(clip).play());
    const triangles = eyes.map((eye) => {
      mixer.update(0.13);
      camera.position.fromArray(eye);
      camera.lookAt(...target);
      renderer.render(scene, camera);
      return renderer.info.render.triangles;
    });
    const [roots, images] = [new Set(), new Set()];
    object.traverse((node) => {
      if (node.isSkinnedMesh) roots.add(node.skeleton.bones[0]);
      Object.values(node.material ?? {}).forEach((own) => own?.isTexture && images.add(own.source));
    });
    results.push({ triangles, skeletons: roots.size, clips: object.animations.length, images: images.size });
    renderer.dispose();
  }
  return JSON.stringify(results);
}

async function babylon(flights) {
  const babylon = await import('@babylonjs/core');
  const { loadChain, loadScene } = await import('/lodscope_babylon.js');
  const engine = new babylon.Engine(Object.assign(document.createElement('canvas'), { width: 32, height: 32 }));
  // It is left-handed.
  const mirrored = ([x, y, z]) => new babylon.Vector3(-x, y, z);
  const results = [];
  for (const { record, scale, eyes, target } of flights) {
    const scene = new babylon.Scene(engine);
    const camera = Object.assign(new babylon.FreeCamera('eye', babylon.Vector3.One(), scene), { fov: 2.6, minZ: 0.01, maxZ: 1e6 });
    const object = record.includes('.scene.') ? await loadScene(record, scene) : (await loadChain(record, scene)).create();
    object.scaling.setAll(scale);
    object.animationGroups?.forEach((clip) => clip.start(true));
    const triangles = [];
    for (const eye of eyes) {
      camera.position = mirrored(eye);
      camera.setTarget(mirrored(target));
      scene.render();
      const drawn = scene.getActiveMeshes();
      triangles.push(drawn.data.slice(0, drawn.length).reduce((sum, mesh) => sum + mesh.getTotalIndices() / 3, 0));
    }
    const roots = new Set(scene.skeletons.map((own) => own.bones[0].getTransformNode()));
    results.push({ triangles, skeletons: roots.size, clips: object.animationGroups?.length ?? 0 });
    await scene.whenReadyAsync();
    scene.dispose();
  }
  return JSON.stringify(results);
}

const [engine, file] = process.argv.slice(2);
console.log(String(await inBrowser(path.dirname(file), { three, babylon }[engine], JSON.parse(fs.readFileSync(file, 'utf8')))));
