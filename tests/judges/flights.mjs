// Flies a camera round exports in three.js or Babylon.js, and prints what the engine drew at each stop.
// Arguments: the engine, and a file of flights, as `tests/lodscope/flights.rs` writes it.
import fs from 'node:fs';
import path from 'node:path';
import { inBrowser } from './browser.mjs';

async function three(flights) {
  const three = await import('three');
  const { GLTFLoader } = await import('three/addons/loaders/GLTFLoader.js');
  const { loadChain, loadScene, settings } = await import('/lodscope.js');
  const results = [];
  for (const { record, scale, stops, target, radius } of flights) {
    const renderer = new three.WebGLRenderer();
    renderer.setSize(32, 32);
    const loader = new GLTFLoader();
    const object = record.includes('.scene.') ? await loadScene(record, loader) : (await loadChain(record, loader)).create();
    const scene = new three.Scene().add(object, new three.AmbientLight());
    // A game has one camera, whatever its lens. A headset's camera holds one for each eye.
    const [camera, headset] = [new three.PerspectiveCamera(), new three.ArrayCamera()];
    const aimed = ({ eye, fov_deg, view_height, side_px }) => {
      const [half, far] = [view_height / 2, new three.Vector3(...eye).distanceTo(new three.Vector3(...target)) + radius * 8];
      const lens = view_height ? new three.OrthographicCamera(-half, half, half, -half, 0, far) : new three.PerspectiveCamera(fov_deg, 1, far / 1e3, far);
      lens.position.fromArray(eye);
      lens.lookAt(...target);
      lens.updateMatrixWorld();
      return Object.assign(lens, { viewport: new three.Vector4(0, 0, side_px, side_px) });
    };
    renderer.render(scene, camera);
    let hooked = 0;
    scene.onBeforeRender = () => hooked++;
    object.scale.setScalar(scale);
    const mixer = new three.AnimationMixer(object);
    object.animations.forEach((clip) => mixer.clipAction(clip).play());
    const triangles = stops.map(({ cameras, quality, forced_level }) => {
      mixer.update(0.13);
      [settings.quality, object.forcedLevel] = [quality, forced_level];
      renderer.setPixelRatio(2);
      renderer.setSize(cameras[0].side_px / 2, cameras[0].side_px / 2);
      const eyes = cameras.map(aimed);
      three.Camera.prototype.copy.call(camera, eyes[0]);
      if (eyes.length === 1) {
        renderer.render(scene, camera);
        return renderer.info.render.triangles;
      }
      // Each camera remembers its own level, so copy the level to the headset first, and back to the plain camera
      // after.
      const render = (viewer, level = null) => {
        object.forcedLevel = level;
        renderer.render(scene, viewer);
        return renderer.info.render.triangles;
      };
      three.Camera.prototype.copy.call(Object.assign(headset, { cameras: eyes }), eyes[0]);
      render(headset, object.level);
      const drawn = render(headset) / eyes.length;
      render(camera, object.level);
      return drawn;
    });
    if (hooked < stops.length) throw new Error("The scene's own hook was lost.");
    const casters = new Set();
    object.forcedLevel = 1;
    const pair = new three.Scene().add(object, object.clone());
    renderer.render(pair, camera);
    pair.traverse((node) => node.customDepthMaterial && casters.add(node));
    const from = new three.Vector3(...target).add(new three.Vector3(0, radius * 3, 0));
    const hits = new three.Raycaster(from, new three.Vector3(0, -1, 0)).intersectObject(object);
    const [roots, images] = [new Set(), new Set()];
    object.traverse((node) => {
      if (node.isSkinnedMesh) roots.add(node.skeleton.bones[0]);
      Object.values(node.material ?? {}).forEach((value) => value?.isTexture && images.add(value.source));
    });
    const [lights, loot] = [object.getObjectsByProperty('isLight', true).length, []];
    object.traverse((node) => node.userData.loot && loot.push(node.userData.loot));
    results.push({ triangles, lights, loot, skeletons: roots.size, clips: object.animations.length, images: images.size, casters: casters.size, levels_hit: new Set(hits.map((hit) => hit.object.userData.lodscope_level)).size });
    renderer.dispose();
  }
  return JSON.stringify(results);
}

async function babylon(flights) {
  const babylon = await import('@babylonjs/core');
  const { loadChain, loadScene, settings } = await import('/lodscope_babylon.js');
  const engine = new babylon.Engine(Object.assign(document.createElement('canvas'), { width: 32, height: 32 }));
  // Babylon.js is left-handed.
  const mirrored = ([x, y, z]) => new babylon.Vector3(-x, y, z);
  const results = [];
  for (const { record, scale, stops, target, radius } of flights) {
    const scene = new babylon.Scene(engine);
    const pair = [0, 1].map(() => new babylon.FreeCamera('eye', babylon.Vector3.One(), scene));
    const object = record.includes('.scene.') ? await loadScene(record, scene) : (await loadChain(record, scene)).create();
    object.scaling.setAll(scale);
    object.animationGroups?.forEach((clip) => clip.start(true));
    const triangles = [];
    for (const { cameras, quality, forced_level } of stops) {
      [settings.quality, object.forcedLevel] = [quality, forced_level];
      engine.setSize(cameras[0].side_px, cameras[0].side_px);
      const aimed = ({ eye, fov_deg, view_height, side_px }, index) => {
        const [half, share, far] = [view_height / 2, side_px / cameras[0].side_px, mirrored(eye).subtract(mirrored(target)).length() + radius * 8];
        const lens = { fov: (fov_deg * Math.PI) / 180, orthoLeft: -half, orthoRight: half, orthoBottom: -half, orthoTop: half, minZ: far / 1e3, maxZ: far };
        Object.assign(pair[index], lens, { mode: view_height ? 1 : 0, position: mirrored(eye), viewport: new babylon.Viewport(0, 0, share, share) });
        pair[index].setTarget(mirrored(target));
        return pair[index];
      };
      // The meshes that are counted are the last camera's.
      scene.activeCameras = cameras.map(aimed).reverse();
      scene.render();
      const drawn = scene.getActiveMeshes();
      triangles.push(drawn.data.slice(0, drawn.length).reduce((sum, mesh) => sum + mesh.getTotalIndices() / 3, 0));
    }
    const roots = new Set(scene.skeletons.map((skeleton) => skeleton.bones[0].getTransformNode()));
    const loot = object.getDescendants().flatMap((node) => node.metadata?.gltf?.extras?.loot ?? []);
    results.push({ triangles, lights: scene.lights.length, loot, skeletons: roots.size, clips: object.animationGroups?.length ?? 0 });
    await scene.whenReadyAsync();
    scene.dispose();
  }
  return JSON.stringify(results);
}

const [engine, file] = process.argv.slice(2);
console.log(String(await inBrowser(path.dirname(file), { three, babylon }[engine], JSON.parse(fs.readFileSync(file, 'utf8')))));
