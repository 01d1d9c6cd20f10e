"""The installed wheel. Run from outside the checkout, with the Python that it is installed for."""

import json
import os
import pickle
import subprocess
import tempfile
import unittest
from pathlib import Path

import lodscope


class Package(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="a: b ")))
        subprocess.run([lodscope.program(), "samples", self.folder / "demo"], check=True, capture_output=True)
        self.mesh = self.folder / "demo/boulder.glb"

    def test_a_chain_is_baked_checked_audited_and_exported(self):
        self.assertFalse(lodscope.check(self.mesh))
        steps = []
        baked = lodscope.bake(self.mesh, ratios=[0.5, 0.1], resolution=(800, 600), static=True, progress=steps.append)
        source, half, _ = baked.assets[0].levels
        self.assertEqual(source.triangles, lodscope.inspect(self.mesh).triangles)
        self.assertAlmostEqual(half.triangles / source.triangles, 0.5, places=2)
        fractions = [step.fraction for step in steps]
        self.assertEqual((fractions, fractions[-1]), (sorted(fractions), 1.0))
        self.assertTrue(lodscope.check(self.mesh))
        self.assertEqual(lodscope.check(self.mesh, static=False).assets[0].faults[0].kind, "settings_changed")
        self.assertEqual(json.loads(baked.assets[0].manifest.read_text())["selection"]["resolution"], [800, 600])
        audited = {item.name: item for item in lodscope.audit(self.mesh.parent).assets}
        self.assertEqual(audited["boulder"].added_bytes, baked.assets[0].added_bytes)
        exported = lodscope.export(self.mesh, target="three", out=self.folder / "web", overwrite=False)
        self.assertTrue(exported.exports[0].record.is_file())

    def test_a_review_that_fails_is_a_result(self):
        keys = [{"time": time, "position": [0, 0, 3 + 99 * time], "look_at": [0, 0, 0]} for time in (0, 1)]
        scene = {
            "objects": [{"asset": "boulder.glb", "position": [0, 0, 0]}],
            "paths": [{"name": "Away", "keys": keys}],
            "budget": {"triangles": 9},
        }
        self.mesh.with_name("a.scene.json").write_text(json.dumps(scene))
        lodscope.bake(self.mesh, ratios=[0.5])
        review = lodscope.review(self.mesh.with_name("a.scene.json"))
        self.assertFalse(review)
        self.assertIn("over_budget", [finding.kind for finding in review.findings])
        self.assertEqual(review.runs[0].path, "Away")

    def test_an_error_has_its_file_and_its_cause(self):
        bad = self.folder / "bad: name.obj"
        bad.write_text("v 0 0 0\nf 1 2 3\n")
        with self.assertRaises(lodscope.InputError) as raised:
            lodscope.bake(bad, self.mesh, self.folder / "gone.glb", ratios=[0.5])
        error = pickle.loads(pickle.dumps(raised.exception))
        self.assertEqual({item.file for item in (error, *error.others)}, {bad, self.folder / "gone.glb"})
        self.assertTrue(any(item.cause.startswith("line 2") for item in (error, *error.others)))
        self.assertEqual(len(error.result.assets), 1)
        with self.assertRaisesRegex(lodscope.InputError, "--ratio"):
            lodscope.bake(self.mesh, ratio=0.5)

    def test_a_file_is_never_taken_for_a_flag(self):
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(self.folder)
        self.mesh.rename("--static.glb")
        self.assertGreater(lodscope.inspect("--static.glb").triangles, 0)

    def test_progress_comes_while_it_works_and_can_stop_it(self):
        def stop(step):
            self.assertLess(step.fraction, 1)
            raise KeyboardInterrupt

        with self.assertRaises(KeyboardInterrupt):
            lodscope.bake(self.mesh.with_name("hydrant.glb"), static=True, progress=stop)
        self.assertFalse(self.mesh.with_name("hydrant_LOD1.glb").exists())
        run = lodscope.Run("bake", [self.mesh.parent], {})
        run.cancel()
        self.assertRaises(lodscope.Cancelled, run.wait)


unittest.main()
